#pragma once

#include "json/parser.hpp"
#include "steps/fields/coerce.hpp"
#include "steps/fields/schema.hpp"

namespace bycatch::steps::fields {

/// Coerces and checks records against a schema. One for each thread.
class Checker {
 public:
  explicit Checker(const Limits& limits) : parser_(limits.depth) {}

  /// Call before the first record of each batch.
  void begin(Arena& arena, Time now);
  /// Replaces the record with its clean form, or returns false.
  bool check(const Shape& shape, json::Value& record);
  /// After a success: the counter of each default that it used.
  const std::vector<std::size_t>& defaults_used() const { return defaults_used_; }
  /// After a failure: all that is wrong.
  Error take_error() { return std::move(error_); }

  // For values in the pipeline file.
  std::optional<std::string> check_literal(const Field& field, json::Value& value, Arena& arena);
  /// A coerced value's size, as a number that `min` and `max` compare with.
  std::string_view measure(const Field& field, const json::Value& value);
  /// A text that equal coerced values share.
  std::string_view identity(const Field& field, const json::Value& value);

 private:
  struct Match {
    const json::Member* member = nullptr;
    std::uint32_t rank = 0;
  };

  bool check_object(const Shape& shape, json::Value& object);
  std::size_t match_members(const Shape& shape, const json::Value& object, Match* matches);
  std::size_t match_loosely(const Shape& shape, const json::Value& object, Match* matches);
  bool check_field(const Field& field, const json::Member* member, json::Value& value);
  json::Value with_others(const Shape& shape, const json::Value& object, const Match* matches,
                          std::span<const json::Member> declared);
  void reject_others(const Shape& shape, const json::Value& object, const Match* matches);

  bool check_value(const Field& field, json::Value& value);
  Coerced coerce(const Field& field, const json::Value& value);
  bool check_rules(const Field& field, const json::Value& value);
  bool check_items(const Field& field, json::Value& array);

  /// `problem` is free of the record's values, and `found` shows them.
  void report(std::string_view path, const std::string& trace, const char* type, std::string_view problem,
              std::string_view found = {});
  void report(const Field& field, const char* type, std::string_view problem, const json::Value& found);

  json::Parser parser_;
  Arena* arena_ = nullptr;
  Time now_{};
  std::optional<json::Value> now_value_;
  std::vector<std::size_t> defaults_used_;
  std::vector<std::size_t> indexes_;  ///< Of the array elements being checked, outermost first.
  std::size_t problems_ = 0;
  Error error_;
};

}  // namespace bycatch::steps::fields
