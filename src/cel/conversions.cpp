#include "cel/format.hpp"
#include "cel/functions.hpp"
#include "cel/numbers.hpp"
#include "core/text.hpp"

#include <array>

namespace bycatch::cel {
namespace {

Value cannot_convert(Context& context, std::string_view type, const Value& value) {
  return context.fail(errors::bad_value, "cannot convert to " + std::string(type), value);
}

std::string_view without_plus(std::string_view text) {
  return text.size() > 1 && text[0] == '+' && is_digit(text[1]) ? text.substr(1) : text;
}

// `int` and `uint` give plain CEL integers, even of a JSON number: that is how a rule asks for integer division.
Value to_int(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  switch (value.kind()) {
    case Kind::int64: return Value::int64(value.as_int64());
    case Kind::timestamp: return Value::int64(value.instant().seconds);
    case Kind::uint64:
      if (value.as_uint64() <= INT64_MAX) return Value::int64(static_cast<std::int64_t>(value.as_uint64()));
      break;
    case Kind::real:
      if (value.as_real() > -0x1p63 && value.as_real() < 0x1p63) {
        return Value::int64(static_cast<std::int64_t>(value.as_real()));
      }
      break;
    case Kind::string:
      if (const auto number = parse_integer<std::int64_t>(without_plus(value.text()))) return Value::int64(*number);
      break;
    case Kind::long_integer: break;
    default: return context.mismatch("int", arguments);
  }
  return cannot_convert(context, "int", value);
}

Value to_uint(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  switch (value.kind()) {
    case Kind::uint64: return Value::uint64(value.as_uint64());
    case Kind::int64:
      if (value.as_int64() >= 0) return Value::uint64(static_cast<std::uint64_t>(value.as_int64()));
      break;
    case Kind::real:
      if (value.as_real() >= 0 && value.as_real() < 0x1p64) {
        return Value::uint64(static_cast<std::uint64_t>(value.as_real()));
      }
      break;
    case Kind::string:
      if (const auto number = parse_integer<std::uint64_t>(without_plus(value.text()))) return Value::uint64(*number);
      break;
    case Kind::long_integer: break;
    default: return context.mismatch("uint", arguments);
  }
  return cannot_convert(context, "uint", value);
}

Value to_double(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  if (value.is_number()) return Value::real(to_real(value)).as_json_number(value.is_json_number());
  if (!value.is(Kind::string)) return context.mismatch("double", arguments);
  const auto number = parse_real(value.text());
  return number ? Value::real(*number) : cannot_convert(context, "double", value);
}

Value to_string(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  if (value.is(Kind::string)) return value;
  if (value.is(Kind::bytes)) {
    if (is_utf8(value.text())) return Value::string(value.text());
    return context.fail(errors::bad_value, "the bytes are not UTF-8", value);
  }
  if (value.is_number() || value.is(Kind::boolean) || value.is(Kind::timestamp) || value.is(Kind::duration)) {
    return context.copy_string(scalar_text(value));
  }
  return context.mismatch("string", arguments);
}

Value to_bytes(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  if (value.is(Kind::string) || value.is(Kind::bytes)) return Value::bytes(value.text());
  return context.mismatch("bytes", arguments);
}

Value to_bool(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  if (value.is(Kind::boolean)) return value;
  if (!value.is(Kind::string)) return context.mismatch("bool", arguments);
  for (const char* word : {"1", "t", "T", "true", "True", "TRUE"}) {
    if (value.text() == word) return Value::boolean(true);
  }
  for (const char* word : {"0", "f", "F", "false", "False", "FALSE"}) {
    if (value.text() == word) return Value::boolean(false);
  }
  return cannot_convert(context, "bool", value);
}

Value type_of(Context& /*context*/, Arguments arguments) { return Value::type(name_of(arguments[0].kind())); }
Value identity(Context& /*context*/, Arguments arguments) { return arguments[0]; }

}  // namespace

std::span<const Function> conversion_functions() {
  using enum Function::Style;
  static constexpr auto table = std::to_array<Function>({
      {"int", global, "*", to_int},
      {"uint", global, "*", to_uint},
      {"double", global, "*", to_double},
      {"string", global, "*", to_string},
      {"bytes", global, "*", to_bytes},
      {"bool", global, "*", to_bool},
      {"type", global, "*", type_of},
      {"dyn", global, "*", identity},
  });
  return table;
}

}  // namespace bycatch::cel
