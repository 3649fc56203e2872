#pragma once

#include "json/parser.hpp"

#include <bycatch/error.hpp>

#include <variant>

namespace bycatch::steps::exec {

/// One line from the program. Its text is in an arena.
struct Answer {
  struct Filter {};
  std::string_view line;
  std::variant<json::Value, Filter, Error> meaning;
};

/// What is unexpected says why the line is no answer, and quotes none of it.
std::expected<Answer, std::string_view> read_answer(std::string_view line, json::Parser& parser, Arena& arena);

}  // namespace bycatch::steps::exec
