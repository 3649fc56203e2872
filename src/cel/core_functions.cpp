// `size`, optionals and base64.
#include "cel/containers.hpp"
#include "cel/functions.hpp"
#include "cel/numbers.hpp"
#include "core/text.hpp"

#include <array>

namespace bycatch::cel {
namespace {

std::optional<std::size_t> size_of(Context& context, const Value& value) {
  switch (value.kind()) {
    case Kind::string: return count_code_points(value.text());
    case Kind::bytes: return value.text().size();
    case Kind::list: return ListView(context, value).size();
    case Kind::map: return MapView(context, value).size();
    default: return std::nullopt;
  }
}

Value size(Context& context, Arguments arguments) {
  const auto count = size_of(context, arguments[0]);
  return count ? Value::int64(static_cast<std::int64_t>(*count)) : context.mismatch("size", arguments);
}

bool is_zero(Context& context, const Value& value) {
  if (value.is_number()) return to_real(value) == 0;
  if (value.is(Kind::boolean) || value.is(Kind::duration)) return value.as_int64() == 0;
  if (value.is(Kind::timestamp)) return value.instant() == Instant{};
  return value.is(Kind::null) || size_of(context, value) == 0UZ;
}

Value optional_of(Context& context, Arguments arguments) { return context.some(arguments[0]); }
Value optional_none(Context& /*context*/, Arguments /*arguments*/) { return Value::optional(nullptr); }
Value optional_of_non_zero(Context& context, Arguments arguments) {
  return is_zero(context, arguments[0]) ? Value::optional(nullptr) : context.some(arguments[0]);
}
Value has_value(Context& /*context*/, Arguments arguments) { return Value::boolean(arguments[0].content() != nullptr); }
Value value_of(Context& context, Arguments arguments) {
  const Value* const content = arguments[0].content();
  return content != nullptr ? *content : context.fail(errors::missing_field, "value() of an empty optional");
}

Value encode(Context& context, Arguments arguments) { return context.copy_string(base64_encode(arguments[0].text())); }
Value decode(Context& context, Arguments arguments) {
  const auto bytes = base64_decode(arguments[0].text());
  if (!bytes) return context.fail(errors::bad_value, "invalid base64", arguments[0]);
  return context.reserve(bytes->size()) ? Value::bytes(context.arena().copy(*bytes)) : context.limit_error();
}

}  // namespace

std::span<const Function> core_functions() {
  using enum Function::Style;
  static constexpr auto table = std::to_array<Function>({
      {"size", either, "*", size},
      {"optional.of", global, "*", optional_of},
      {"optional.none", global, "", optional_none},
      {"optional.ofNonZeroValue", global, "*", optional_of_non_zero},
      {"hasValue", method, "o", has_value},
      {"value", method, "o", value_of},
      {"base64.encode", global, "b", encode},
      {"base64.decode", global, "s", decode},
  });
  return table;
}

}  // namespace bycatch::cel
