#pragma once

#include "cel/program.hpp"
#include "json/writer.hpp"

#include <string>
#include <string_view>

namespace bycatch::cel {

/// Evaluates an expression over `record`, and gives the result as JSON text.
inline Result<std::string> evaluate(std::string_view expression, std::string_view record = "{}", Limits limits = {}) {
  const auto program = Program::compile(expression, {.variables = {"record"}});
  if (!program) return invalid(program.error().message, "compile");
  Arena arena;
  json::Parser parser(json::highest_max_depth);
  const json::Value parsed = parser.parse(arena.copy(record), arena).value();
  const Value variable = Value::of(parsed, parser, arena);
  Evaluator evaluator(parser, limits);
  const auto value = evaluator.evaluate(*program, {&variable, 1}, arena);
  if (!value) return std::unexpected(value.error());
  const auto converted = evaluator.to_json(*value, arena);
  if (!converted) return std::unexpected(converted.error());
  return json::to_string(*converted);
}

/// The JSON text, or else the error's type in angle brackets.
inline std::string outcome(std::string_view expression, std::string_view record = "{}", Limits limits = {}) {
  const auto result = evaluate(expression, record, limits);
  return result ? *result : "<" + result.error().type + ">";
}

inline std::string repeat(std::string_view text, int count) {
  std::string repeated;
  while (count-- > 0) repeated += text;
  return repeated;
}

}  // namespace bycatch::cel
