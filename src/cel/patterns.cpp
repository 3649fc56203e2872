#include "cel/patterns.hpp"

#include "core/text.hpp"

#include <re2/re2.h>

namespace bycatch::cel {
namespace {

std::size_t size_of(const RE2& pattern) { return static_cast<std::size_t>(pattern.ProgramSize()); }

Value search(Context& context, const RE2& pattern, std::string_view text) {
  // At worst, RE2 takes time in proportion to both the text and the pattern.
  if (!context.scan(text.size() * (1 + size_of(pattern) / 8))) return context.limit_error();
  return Value::boolean(pattern.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, nullptr, 0));
}

}  // namespace

std::expected<std::shared_ptr<const RE2>, std::string> compile_pattern(std::string_view text) {
  constexpr std::size_t longest_pattern = 100'000;
  if (text.size() > longest_pattern) return std::unexpected("it is too long");
  RE2::Options options;
  options.set_log_errors(false);
  auto pattern = std::make_shared<const RE2>(re2::StringPiece(text.data(), text.size()), options);
  if (!pattern->ok()) return std::unexpected(printable(pattern->error()));
  return pattern;
}

Value matches(Context& context, Arguments arguments) {
  const std::string_view text = arguments[1].text();
  if (context.last_pattern == nullptr || context.last_pattern->pattern() != text) {
    auto pattern = compile_pattern(text);
    // A refusal may have come only after RE2 used up its memory budget.
    context.spend(pattern ? 200 + 20 * (size_of(**pattern) + text.size()) : 1'000'000);
    if (!pattern) return context.fail(errors::bad_value, "invalid regular expression", arguments[1]);
    context.last_pattern = *std::move(pattern);
  }
  return search(context, *context.last_pattern, arguments[0].text());
}

Value match_constant_pattern(const Node& node, Context& context) {
  const Value text = node.part(0, context);
  if (!text.is(Kind::string)) return context.mismatch("matches", {text, node.parts[1]->constant});
  return search(context, *node.pattern, text.text());
}

}  // namespace bycatch::cel
