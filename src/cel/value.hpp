#pragma once

#include "core/calendar.hpp"
#include "json/parser.hpp"
#include "json/value.hpp"

#include <cstdint>
#include <span>
#include <string_view>

namespace bycatch::cel {

enum class Kind : std::uint8_t {
  null,
  boolean,
  int64,
  uint64,
  real,
  long_integer,  ///< A JSON integer that needs more than 64 bits. Its type is `int`.
  string,
  bytes,
  list,
  map,
  timestamp,
  duration,
  type,
  optional,
  error,  ///< Only inside an evaluation, where `&&` and `||` may absorb it.
};

/// What `type()` calls it.
std::string_view name_of(Kind kind);

struct Entry;
struct Failure;
class Index;

/// A CEL value. It owns nothing: its parts live in a record, an arena or a program.
class Value {
 public:
  constexpr Value() = default;

  static Value boolean(bool truth) { return {Kind::boolean, {.int64 = truth ? 1 : 0}}; }
  static Value int64(std::int64_t number) { return {Kind::int64, {.int64 = number}}; }
  static Value uint64(std::uint64_t number) { return {Kind::uint64, {.uint64 = number}}; }
  static Value real(double number) { return {Kind::real, {.real = number}}; }
  /// `text` must be UTF-8.
  static Value string(std::string_view text) { return {Kind::string, {.pointer = text.data()}, text.size()}; }
  static Value bytes(std::string_view text) { return {Kind::bytes, {.pointer = text.data()}, text.size()}; }
  static Value type(std::string_view name) { return {Kind::type, {.pointer = name.data()}, name.size()}; }
  static Value list(std::span<const Value> items) { return {Kind::list, {.pointer = items.data()}, items.size()}; }
  /// No two keys may be equal.
  static Value map(std::span<const Entry> entries);
  static Value timestamp(Instant at) {
    return {Kind::timestamp, {.int64 = at.seconds}, static_cast<std::size_t>(at.nanos)};
  }
  static Value duration(std::int64_t nanos) { return {Kind::duration, {.int64 = nanos}}; }
  /// Empty if `content` is null.
  static Value optional(const Value* content) { return {Kind::optional, {.pointer = content}}; }
  static Value error(const Failure* failure) { return {Kind::error, {.pointer = failure}}; }

  /// A view of `source`, which must stay where it is. Containers are not converted, so this takes constant time.
  static Value of(const json::Value& source, json::Parser& parser, Arena& arena);
  static Value of(json::Value&&, json::Parser&, Arena&) = delete;

  Kind kind() const { return kind_; }
  bool is(Kind other) const { return kind_ == other; }
  bool is_error() const { return is(Kind::error); }
  bool is_number() const { return kind_ >= Kind::int64 && kind_ <= Kind::long_integer; }
  bool is_empty_optional() const { return is(Kind::optional) && content() == nullptr; }

  bool as_bool() const { return payload_.int64 != 0; }
  /// Also a duration's nanoseconds.
  std::int64_t as_int64() const { return payload_.int64; }
  std::uint64_t as_uint64() const { return payload_.uint64; }
  /// Also the double that is nearest to a long integer.
  double as_real() const { return payload_.real; }
  Instant instant() const { return {payload_.int64, static_cast<std::int32_t>(size_)}; }
  /// Of a string, bytes or a type.
  std::string_view text() const { return {static_cast<const char*>(payload_.pointer), size_}; }
  const Value* content() const { return static_cast<const Value*>(payload_.pointer); }
  const Failure& failure() const { return *static_cast<const Failure*>(payload_.pointer); }
  /// Of a list or map with no `source`. `ListView` and `MapView` read both sorts.
  std::span<const Value> items() const { return {static_cast<const Value*>(payload_.pointer), size_}; }
  std::span<const Entry> entries() const;

  /// The JSON value that this is, untouched; otherwise null.
  const json::Value* source() const { return is_indexed_ ? nullptr : static_cast<const json::Value*>(link_); }

  /// A number that came from JSON, or was computed from one. JSON has one type of number, so these mix with all.
  bool is_json_number() const { return is_json_number_; }
  Value as_json_number(bool mark = true) const {
    Value marked = *this;
    marked.is_json_number_ = mark;
    return marked;
  }

  /// A hash index of a list's items or a map's keys, if one was made with the value.
  const Index* index() const { return is_indexed_ ? static_cast<const Index*>(link_) : nullptr; }
  Value with_index(const Index* index) const {
    Value indexed = *this;
    indexed.link_ = index;
    indexed.is_indexed_ = true;
    return indexed;
  }

 private:
  union Payload {
    std::int64_t int64;
    std::uint64_t uint64;
    double real;
    const void* pointer;
  };

  Value(Kind kind, Payload payload, std::size_t size = 0)
      : payload_(payload), size_(static_cast<std::uint32_t>(size)), kind_(kind) {}

  static Value of_number(std::string_view token);

  Payload payload_{};
  const void* link_ = nullptr;
  std::uint32_t size_ = 0;
  Kind kind_ = Kind::null;
  bool is_json_number_ = false;
  bool is_indexed_ = false;
};

struct Entry {
  Value key;
  Value value;
};

inline Value Value::map(std::span<const Entry> entries) {
  return {Kind::map, {.pointer = entries.data()}, entries.size()};
}
inline std::span<const Entry> Value::entries() const { return {static_cast<const Entry*>(payload_.pointer), size_}; }

inline Value Value::of(const json::Value& source, json::Parser& parser, Arena& arena) {
  Value value;
  switch (source.kind()) {
    case json::Kind::null: break;
    case json::Kind::boolean: value = boolean(source.is_true()); break;
    case json::Kind::number: value = of_number(source.text()); break;
    case json::Kind::string: value = string(parser.decode(source, arena)); break;
    case json::Kind::array: value.kind_ = Kind::list; break;
    case json::Kind::object: value.kind_ = Kind::map; break;
  }
  value.link_ = &source;
  return value;
}

}  // namespace bycatch::cel
