#include "steps/exec/answer.hpp"

#include "options/policies.hpp"

#include <algorithm>
#include <array>

namespace bycatch::steps::exec {
namespace {

using json::Kind;

std::expected<Error, std::string_view> error_of(const json::Value& given, json::Parser& parser, Arena& arena) {
  if (!given.is(Kind::object) && !given.is(Kind::string)) return std::unexpected("its `error` is not an object");
  const auto text_of = [&](std::string_view key, std::string_view fallback) {
    const json::Value* const value = given.is(Kind::object) ? given.find(key) : nullptr;
    if (value == nullptr || value->is(Kind::null)) return std::string(fallback);
    return std::string(parser.text_of(*value, arena));
  };
  const auto category = category_named(text_of("category", "validation"));
  if (!category) return std::unexpected("its `category` is none of validation, poison, retryable, outage and fatal");
  const std::string_view message = given.is(Kind::string) ? parser.decode(given, arena) : "the program refused it";
  return Error{*category, text_of("type", "refused"), text_of("message", message)};
}

}  // namespace

std::expected<Answer, std::string_view> read_answer(std::string_view line, json::Parser& parser, Arena& arena) {
  line = arena.copy(line);
  const auto value = parser.parse(line, arena);
  if (!value && value.error().kind == json::ParseError::Kind::too_deep) return std::unexpected("it is nested too deep");
  if (!value || !value->is(Kind::object)) return std::unexpected("it is not a JSON object");
  const json::Value* const record = value->find("record");
  const json::Value* const filter = value->find("filter");
  const json::Value* const error = value->find("error");

  // A program that prints a struct gives all three keys, with the unused ones null or false.
  const bool has_record = record != nullptr && !record->is(Kind::null);
  const bool has_filter = filter != nullptr && filter->is_true();
  const bool has_error = error != nullptr && !error->is(Kind::null);
  if (std::ranges::count(std::array{has_record, has_filter, has_error}, true) != 1)
    return std::unexpected("it needs exactly one of `record`, `filter: true` and `error`");
  if (has_record) return Answer{line, *record};
  if (has_filter) return Answer{line, Answer::Filter()};
  auto refusal = error_of(*error, parser, arena);
  if (!refusal) return std::unexpected(refusal.error());
  return Answer{line, std::move(*refusal)};
}

}  // namespace bycatch::steps::exec
