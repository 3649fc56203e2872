#pragma once

#include <bycatch/time.hpp>

#include <cstdint>
#include <exception>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace bycatch {

/// Whose fault an error is, which decides what happens to the record.
enum class Category : std::uint8_t {
  validation,  ///< The record breaks a rule: a dead letter at once.
  poison,      ///< The record cannot be handled at all: a dead letter at once.
  retryable,   ///< A passing fault: tried again later, while other records flow.
  outage,      ///< A service cannot be reached: the run waits for it, and no attempt is spent.
  fatal,       ///< The operator's fault: the run stops, and no record is blamed.
};

std::string_view name_of(Category category);

/// Why a record, or a run, failed. A plain value.
struct Error {
  Category category = Category::validation;
  /// A short, stable name for this kind of error, such as `missing_field` or an exception's class.
  std::string type{};
  /// For people. It may quote the record.
  std::string message{};
  /// The message without the record's values. Failures of one step with the same type and pattern form a group, and
  /// logs show only this. When empty, it is the message with its numbers and quoted text masked.
  std::string pattern{};
  /// The dead letter's `reason`. When empty, it is `invalid` for validation and `failed` for poison.
  std::string reason{};
  /// Where the error arose: a stack trace, or a rule's file, line and column.
  std::string trace{};
  /// For a retryable error or an outage: how long the service asked to be left alone.
  Duration retry_after{};
};

template <class T = void>
using Result = std::expected<T, Error>;

/// Shorthands for a function that returns `Result`: `return bycatch::invalid("amount is negative");`
inline std::unexpected<Error> invalid(std::string message, std::string type = "invalid") {
  return std::unexpected<Error>(std::in_place, Error{Category::validation, std::move(type), std::move(message)});
}
inline std::unexpected<Error> poison(std::string message, std::string type = "poison") {
  return std::unexpected<Error>(std::in_place, Error{Category::poison, std::move(type), std::move(message)});
}
inline std::unexpected<Error> retryable(std::string message, std::string type = "retryable") {
  return std::unexpected<Error>(std::in_place, Error{Category::retryable, std::move(type), std::move(message)});
}

inline std::unexpected<Error> outage(std::string message, std::string type = "outage") {
  return std::unexpected<Error>(std::in_place, Error{Category::outage, std::move(type), std::move(message)});
}

/// Carries an `Error` with its category. Bycatch throws it only for fatal errors; a step may throw it for any.
class Exception : public std::exception {
 public:
  explicit Exception(Error error) : error_(std::move(error)) {}
  const char* what() const noexcept override { return error_.message.c_str(); }
  const Error& error() const noexcept { return error_; }

 private:
  Error error_;
};

/// The `Error::type` of a fatal error in how Bycatch was called or configured.
inline constexpr const char* usage_error = "usage";

/// The `Error::type` of a fatal error that may pass, such as a lost connection. A durable run waits, opens its source,
/// sinks and store again, and goes on from the last commit.
inline constexpr const char* setback_error = "setback";

/// Stops the run with this cause, by throwing `Exception`. No record is blamed.
[[noreturn]] void fatal(std::string type, std::string message);

}  // namespace bycatch
