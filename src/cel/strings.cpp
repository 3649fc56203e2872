// Functions on strings. Their positions count code points.
#include "cel/containers.hpp"
#include "cel/format.hpp"
#include "cel/functions.hpp"
#include "cel/patterns.hpp"
#include "core/text.hpp"

#include <array>
#include <cstring>

namespace bycatch::cel {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Unlike `string_view::find`, `memmem` takes linear time on any input.
std::size_t find(std::string_view text, std::string_view part, std::size_t from = 0) {
  if (part.empty()) return from;
  if (part.size() > text.size() - from) return nowhere;
  const void* const found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found != nullptr ? static_cast<std::size_t>(static_cast<const char*>(found) - text.data()) : nowhere;
}

/// The end of the character that starts at `at`.
std::size_t after(std::string_view text, std::size_t at) {
  do {
    ++at;
  } while (at < text.size() && is_utf8_continuation(text[at]));
  return at;
}

/// The byte at which a position lies, which may be the text's end; or `nowhere`.
std::size_t offset_of(std::string_view text, const Value& position) {
  std::int64_t left = position.as_int64();
  std::size_t at = 0;
  for (; left > 0 && at < text.size(); --left) at = after(text, at);
  return left == 0 ? at : nowhere;
}

Value position_of(std::string_view text, std::size_t offset) {
  return Value::int64(offset == nowhere ? -1 : static_cast<std::int64_t>(count_code_points(text.substr(0, offset))));
}

Value out_of_range(Context& context, const Value& position) {
  return context.fail(errors::bad_value, "string index out of range", position);
}

/// A count that was left out or is negative sets no bound.
std::size_t bound(Arguments arguments, std::size_t at) {
  return at < arguments.size() && arguments[at].as_int64() >= 0 ? static_cast<std::size_t>(arguments[at].as_int64())
                                                                : nowhere;
}

Value contains(Context& /*context*/, Arguments arguments) {
  return Value::boolean(find(arguments[0].text(), arguments[1].text()) != nowhere);
}
Value starts_with(Context& /*context*/, Arguments arguments) {
  return Value::boolean(arguments[0].text().starts_with(arguments[1].text()));
}
Value ends_with(Context& /*context*/, Arguments arguments) {
  return Value::boolean(arguments[0].text().ends_with(arguments[1].text()));
}

Value char_at(Context& context, Arguments arguments) {
  const std::string_view text = arguments[0].text();
  const std::size_t at = offset_of(text, arguments[1]);
  return at != nowhere ? Value::string(text.substr(at, after(text, at) - at)) : out_of_range(context, arguments[1]);
}

Value index_of(Context& context, Arguments arguments) {
  const std::string_view text = arguments[0].text();
  const std::size_t from = arguments.size() > 2 ? offset_of(text, arguments[2]) : 0;
  if (from == nowhere) return out_of_range(context, arguments[2]);
  return position_of(text, find(text, arguments[1].text(), from));
}

Value last_index_of(Context& context, Arguments arguments) {
  const std::string_view text = arguments[0].text();
  const std::size_t from = arguments.size() > 2 ? offset_of(text, arguments[2]) : text.size();
  if (from == nowhere) return out_of_range(context, arguments[2]);
  if (!context.scan(from * (arguments[1].text().size() / 16))) return context.limit_error();
  return position_of(text, text.rfind(arguments[1].text(), from));
}

Value substring(Context& context, Arguments arguments) {
  const std::string_view text = arguments[0].text();
  const std::size_t start = offset_of(text, arguments[1]);
  if (start == nowhere) return out_of_range(context, arguments[1]);
  const std::size_t end = arguments.size() > 2 ? offset_of(text, arguments[2]) : text.size();
  if (end == nowhere || end < start) return out_of_range(context, arguments[2]);
  return Value::string(text.substr(start, end - start));
}

/// Flips the case of the 26 letters from `first` on.
template <char first>
Value change_case(Context& context, Arguments arguments) {
  const std::string_view text = arguments[0].text();
  char* const changed = context.allocate<char>(text.size());
  if (changed == nullptr) return context.limit_error();
  std::ranges::transform(text, changed,
                         [](char c) { return c >= first && c < first + 26 ? static_cast<char>(c ^ 0x20) : c; });
  return Value::string({changed, text.size()});
}

Value reverse(Context& context, Arguments arguments) {
  const std::string_view text = arguments[0].text();
  char* const reversed = context.allocate<char>(text.size());
  if (reversed == nullptr) return context.limit_error();
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = after(text, at);
    text.copy(reversed + text.size() - end, end - at, at);
  }
  return Value::string({reversed, text.size()});
}

/// Unicode's White_Space property.
bool is_blank(std::string_view character) {
  if (character.size() == 1) return character[0] == ' ' || (character[0] >= '\t' && character[0] <= '\r');
  if (character >= "\u2000" && character <= "\u200A") return true;
  return std::string_view("\u0085\u00A0\u1680\u2028\u2029\u202F\u205F\u3000").contains(character);
}

Value trim_blanks(Context& /*context*/, Arguments arguments) {
  std::string_view text = arguments[0].text();
  while (!text.empty() && is_blank(text.substr(0, after(text, 0)))) text.remove_prefix(after(text, 0));
  while (!text.empty()) {
    std::size_t last = text.size() - 1;
    while (last > 0 && is_utf8_continuation(text[last])) --last;
    if (!is_blank(text.substr(last))) break;
    text = text.substr(0, last);
  }
  return Value::string(text);
}

/// Gives `visit` the pieces around up to `most_cuts` occurrences of `part`, and returns how many there were.
/// An empty part occurs between characters, and with `at_ends` also before the first and after the last.
std::size_t cut(std::string_view text, std::string_view part, std::size_t most_cuts, bool at_ends, auto visit) {
  std::size_t start = 0;
  std::size_t cuts = 0;
  for (; cuts < most_cuts; ++cuts) {
    std::size_t at = find(text, part, start);
    if (part.empty() && (cuts > 0 || !at_ends)) at = after(text, start);
    if (at > text.size() || (at == text.size() && !at_ends)) break;
    visit(text.substr(start, at - start), false);
    start = at + part.size();
  }
  visit(text.substr(start), true);
  return cuts + 1;
}

void skip(std::string_view /*piece*/, bool /*is_last*/) {}

Value replace(Context& context, Arguments arguments) {
  const std::string_view text = arguments[0].text();
  const std::string_view from = arguments[1].text();
  const std::string_view to = arguments[2].text();
  const std::size_t count = cut(text, from, bound(arguments, 3), true, skip) - 1;
  if (count == 0) return arguments[0];
  const std::size_t size = text.size() - count * from.size() + count * to.size();
  char* const result = context.spend(count) ? context.allocate<char>(size) : nullptr;
  if (result == nullptr) return context.limit_error();
  cut(text, from, count, true, [&to, out = result](std::string_view piece, bool is_last) mutable {
    out = std::ranges::copy(piece, out).out;
    if (!is_last) out = std::ranges::copy(to, out).out;
  });
  return Value::string({result, size});
}

Value split(Context& context, Arguments arguments) {
  const std::string_view text = arguments[0].text();
  const std::string_view separator = arguments[1].text();
  const std::size_t most = bound(arguments, 2);
  if (most == 0 || (text.empty() && separator.empty())) return Value::list({});
  const std::size_t count = cut(text, separator, most - 1, false, skip);
  auto* const pieces = context.allocate<Value>(count);
  if (pieces == nullptr) return context.limit_error();
  cut(text, separator, count - 1, false,
      [out = pieces](std::string_view piece, bool /*is_last*/) mutable { *out++ = Value::string(piece); });
  return Value::list({pieces, count});
}

Value join(Context& context, Arguments arguments) {
  const ListView list(context, arguments[0]);
  const std::string_view separator = arguments.size() > 1 ? arguments[1].text() : "";
  std::size_t size = 0;
  for (std::size_t at = 0; at < list.size() && context.spend(1); ++at) {
    const Value item = list[at];
    if (!item.is(Kind::string)) return context.fail(errors::wrong_type, "join() needs a list of strings", item);
    size += item.text().size() + (at > 0 ? separator.size() : 0);
  }
  char* const joined = context.allocate<char>(size);
  if (joined == nullptr) return context.limit_error();
  char* out = joined;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (at > 0) out = std::ranges::copy(separator, out).out;
    out = std::ranges::copy(list[at].text(), out).out;
  }
  return context.is_exhausted() ? context.limit_error() : Value::string({joined, size});
}

Value quote(Context& context, Arguments arguments) {
  std::string quoted = "\"";
  for (const char c : arguments[0].text()) {
    const std::size_t which = std::string_view("\a\b\f\n\r\t\v\\\"").find(c);
    if (which != nowhere) quoted += '\\';
    quoted += which != nowhere ? std::string_view("abfnrtv\\\"")[which] : c;
  }
  return context.copy_string(quoted + '"');
}

}  // namespace

std::span<const Function> string_functions() {
  using enum Function::Style;
  static constexpr auto table = std::to_array<Function>({
      {"contains", method, "ss", contains},
      {"startsWith", method, "ss", starts_with},
      {"endsWith", method, "ss", ends_with},
      {"matches", either, "ss", matches},
      {"charAt", method, "si", char_at},
      {"indexOf", method, "ss|i", index_of},
      {"lastIndexOf", method, "ss|i", last_index_of},
      {"substring", method, "si|i", substring},
      {"lowerAscii", method, "s", change_case<'A'>},
      {"upperAscii", method, "s", change_case<'a'>},
      {"reverse", method, "s", reverse},
      {"trim", method, "s", trim_blanks},
      {"replace", method, "sss|i", replace},
      {"split", method, "ss|i", split},
      {"join", method, "l|s", join},
      {"format", method, "sl", format_string},
      {"strings.quote", global, "s", quote},
  });
  return table;
}

}  // namespace bycatch::cel
