#include "cel/context.hpp"

#include "cel/format.hpp"
#include "core/text.hpp"

namespace bycatch::cel {
namespace {

Memo& place_of(std::span<Memo> table, const void* container) {
  std::size_t at = reinterpret_cast<std::uintptr_t>(container) * 0x9E3779B97F4A7C15U >> 32U;
  for (;; ++at) {
    Memo& memo = table[at & (table.size() - 1)];
    if (memo.container == container || memo.container == nullptr) return memo;
  }
}

std::string describe(const Value& value) {
  constexpr std::size_t shown_bytes = 80;
  if (value.is(Kind::string) || value.is(Kind::bytes)) {
    return '"' + shorten(printable(value.text().substr(0, 2 * shown_bytes)), shown_bytes) + '"';
  }
  return shorten(scalar_text(value), shown_bytes);
}

}  // namespace

Memo& Context::memo(const void* container) {
  if (memo_count_ * 2 >= memos_.size()) {
    const std::size_t size = std::max(memos_.size() * 2, 4UZ);
    reserve(size * sizeof(Memo));
    const std::span larger(arena_->allocate<Memo>(size), size);
    std::ranges::uninitialized_fill(larger, Memo{});
    for (const Memo& old : memos_) {
      if (old.container != nullptr) place_of(larger, old.container) = old;
    }
    memos_ = larger;
  }
  Memo& found = place_of(memos_, container);
  if (found.container == nullptr) ++memo_count_;
  found.container = container;
  return found;
}

Value Context::make_error(std::string_view type, std::string_view pattern, std::string_view message) {
  if (!spend(20) || !reserve(sizeof(Failure) + pattern.size() + message.size())) return limit_error();
  const Failure failure{type, arena_->copy(pattern), arena_->copy(message)};
  return Value::error(std::construct_at(arena_->allocate<Failure>(), failure));
}

Value Context::fail(std::string_view type, std::string_view pattern) { return make_error(type, pattern, pattern); }

Value Context::fail(std::string_view type, std::string_view pattern, const Value& culprit) {
  return make_error(type, pattern, std::string(pattern) + ": " + describe(culprit));
}

Value Context::mismatch(std::string_view operation, std::span<const Value> operands) {
  std::string types;
  for (const Value& operand : operands) {
    if (operand.is_error()) return operand;
    if (!types.empty()) types += ", ";
    // One name for 150 and 150.0 keeps their failures in one group.
    types += operand.is_json_number() ? "number" : name_of(operand.kind());
  }
  return fail(errors::wrong_type, "'" + std::string(operation) + "' does not apply to (" + types + ")");
}

Value Context::not_a_bool(const Value& value) {
  if (value.is_error()) return value;
  return fail(errors::wrong_type, "expected a bool, found " + std::string(name_of(value.kind())));
}

Value Context::limit_error() const {
  static constexpr auto failure = [](std::string_view text) { return Failure{errors::limit, text, text}; };
  static constexpr Failure depth = failure("the rule met lists or maps that are nested too deeply");
  static constexpr Failure bytes = failure("the rule built more data than its limit allows");
  static constexpr Failure steps = failure("the rule took more steps than its limit allows");
  if (too_deep_) return Value::error(&depth);
  return Value::error(bytes_left_ < 0 ? &bytes : &steps);
}

}  // namespace bycatch::cel
