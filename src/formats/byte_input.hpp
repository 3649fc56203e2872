#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace bycatch::formats {

/// Gives the count of bytes that it read: 0 at the end, and nothing if none has come yet. Needs room for 16 or more.
using ByteInput = std::function<std::optional<std::size_t>(char* into, std::size_t bytes)>;

/// The text in `stored`: decompressed if it begins as gzip or zstd does, then turned from `encoding`, if one is given,
/// into UTF-8. Damage is a fatal error that names `name`.
ByteInput unpack(ByteInput stored, const std::string& encoding, const std::string& name);

bool is_compressed(std::string_view beginning);
bool is_encoding(const std::string& name);

}  // namespace bycatch::formats
