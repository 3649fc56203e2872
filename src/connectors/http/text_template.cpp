#include "connectors/http/text_template.hpp"

#include "connectors/http/url.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::http {
namespace {

constexpr std::size_t npos = std::string_view::npos;
/// Servers refuse far less. Much more would fail inside libcurl, where no record could be blamed.
constexpr std::size_t max_filled_bytes = 64UZ << 10;

/// Where the `}}` is that ends the expression at `start`. Braces in its strings and maps do not count.
std::size_t end_of_expression(std::string_view text, std::size_t start) {
  char quote = '\0';
  int depth = 0;
  for (std::size_t at = start; at < text.size(); ++at) {
    const char c = text[at];
    if (quote != '\0') {
      if (c == '\\') ++at;
      if (c == quote) quote = '\0';
    } else if (depth == 0 && text.substr(at).starts_with("}}")) {
      return at;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '{' || c == '}') {
      depth += c == '{' ? 1 : -1;
    }
  }
  return npos;
}

std::unexpected<Error> unfit(const steps::Rule& rule, const char* type, std::string_view why) {
  const std::string message = fmt::format("{}: {}", rule.label, why);
  return std::unexpected(Error{.type = type, .message = message, .pattern = message, .trace = rule.trace});
}

}  // namespace

bool fits_header(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; });
}

TextTemplate::TextTemplate(const Setting& setting, const std::string& label, Workshop& workshop) {
  const std::string& text = setting.text;
  std::size_t open = text.find("{{");
  start_ = text.substr(0, open);
  while (open != npos) {
    const std::size_t close = end_of_expression(text, open + 2);
    if (close == npos) {
      workshop.problems.add(setting.place, "`{{` is never closed");
      return;
    }
    Setting expression = setting;
    expression.text = trim(std::string_view(text).substr(open + 2, close - open - 2));
    open = text.find("{{", close + 2);
    holes_.push_back({steps::Rule::compile(expression, label, workshop), text.substr(close + 2, open - close - 2)});
  }
}

TextTemplate TextTemplate::of_url(const Setting& setting, Workshop& workshop) {
  TextTemplate url(setting, "url", workshop);
  url.is_url_ = true;
  if (!setting.is_set()) return url;
  const std::optional<UrlParts> fixed = split_url(url.start_);
  if (!url.is_constant() && (!fixed || (fixed->path.empty() && !url.start_.contains('?')))) {
    workshop.problems.add(setting.place, "a record cannot choose the scheme, the host or the port",
                          "`{{ }}` may stand only in the path or the query, after http://HOST/");
  } else if (const auto problem = problem_with_url(url.sample("x"))) {
    workshop.problems.add(setting.place, *problem);
  }
  return url;
}

TextTemplate TextTemplate::of_header(const Setting& setting, Workshop& workshop) {
  TextTemplate value(setting, "the header " + setting.key, workshop);
  if (!fits_header(value.sample("")))
    workshop.problems.add(setting.place, "a header cannot hold a line end or another control character");
  return value;
}

std::string TextTemplate::sample(std::string_view filler) const {
  std::string text = start_;
  for (const Hole& hole : holes_) text.append(filler).append(hole.text_after);
  return text;
}

Result<std::string> TextTemplate::fill(steps::RuleRunner& rules, const Item& item, Arena& arena) const {
  using json::Kind;
  std::string text = start_;
  const std::span starts(arena.allocate<std::size_t>(holes_.size()), holes_.size());
  for (std::size_t index = 0; index < holes_.size(); ++index) {
    const steps::Rule& rule = holes_[index].rule;
    auto result = rules.evaluate(rule, item);
    if (!result) return std::unexpected(std::move(result.error()));
    const json::Value value = result->value_or(json::Value());
    if (!value.is(Kind::string) && !value.is(Kind::number) && !value.is(Kind::boolean))
      return unfit(rule, "wrong_type",
                   fmt::format("needs a string, a number or a bool, not {}", name_of(value.kind())));
    const std::string_view piece = value.is(Kind::string) ? rules.parser().decode(value, arena) : value.text();
    if (!is_url_ && !fits_header(piece))
      return unfit(rule, "unsafe_value", "the value holds a line end or another control character");
    starts[index] = text.size();
    text.append(is_url_ ? percent_encode(piece) : piece).append(holes_[index].text_after);
    if (text.size() > max_filled_bytes)
      return unfit(rule, "too_long", "it would be longer than " + size_text(max_filled_bytes));
  }
  if (Result<> checked = is_url_ ? check_segments(text, starts) : Result<>(); !checked)
    return std::unexpected(std::move(checked.error()));
  return text;
}

/// Encoding does not help here: servers take `%2E%2E` for `..` too.
Result<> TextTemplate::check_segments(std::string_view url, std::span<const std::size_t> starts) const {
  const std::string_view path = url.substr(0, url.find('?'));
  for (std::size_t index = 0; index < starts.size() && starts[index] <= path.size(); ++index) {
    const std::size_t first = path.rfind('/', starts[index] - 1) + 1;
    const std::string segment = percent_decode(path.substr(first, path.find('/', first) - first));
    if (segment.empty() || segment == "." || segment == "..")
      return unfit(holes_[index].rule, "unsafe_value", "a part of the path would be empty, `.` or `..`");
  }
  return {};
}

}  // namespace bycatch::http
