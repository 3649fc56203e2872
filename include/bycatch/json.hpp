#pragma once

#include <bycatch/codec.hpp>

#include <initializer_list>

namespace bycatch {

namespace json {
class Value;
}

/// A JSON value. It owns its data, is immutable, cheap to copy, and safe to share between threads. Numbers keep their
/// digits. A method that meets the wrong kind of value throws a validation error that names the field. So does
/// one that would nest a value more than 4,096 levels deep.
class Json {
 public:
  Json() = default;  ///< null
  Json(std::nullptr_t) {}
  /// A string, which must be UTF-8. For JSON text, see `parse`.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Json(T value) : Json(from_token(Codec<T>::encode(value))) {}

  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});
  static Json array(const std::vector<Json>& elements = {});
  /// Checks all of the text. Its errors are poison, with the reason `undecodable`.
  static Result<Json> parse(std::string_view text);

  bool is_null() const;
  bool is_bool() const;
  bool is_number() const;
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  /// A member that must be there and not be null.
  Json at(std::string_view key) const;
  /// Empty if the member is missing or null.
  std::optional<Json> find(std::string_view key) const;
  std::vector<std::string> keys() const;
  std::vector<Json> elements() const;

  std::string as_string() const;
  std::int64_t as_int() const;
  double as_double() const;
  bool as_bool() const;

  /// A copy of all of an object, with a member set or removed.
  Json with(std::string_view key, const Json& value) const;
  Json without(std::string_view key) const;

  /// JSON text, on one line.
  std::string text() const;

 private:
  friend struct JsonAccess;
  static Json from_token(const std::string& token);

  std::shared_ptr<const json::Value> value_;
  std::string_view name_;  ///< The key that it was found under, in the same memory.
};

template <>
struct Codec<Json> {
  static std::string encode(const Json& value) { return value.text(); }
  static Json decode(std::string_view bytes);
};

}  // namespace bycatch
