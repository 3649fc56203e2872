#pragma once

#include "json/parser.hpp"

namespace bycatch::json {

/// How much memory `copy_to` needs for the value.
std::size_t copy_bytes(const Value& value);
/// A copy with all of its parts and text in `memory`, which has `copy_bytes` and is aligned as a `Member` is.
const Value& copy_to(std::span<char> memory, const Value& value);

/// For a value that was built, which no parser has checked. The parser must take any depth.
bool is_deeper_than(int depth, const Value& value, Parser& parser, Arena& arena);

}  // namespace bycatch::json
