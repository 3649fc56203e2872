#pragma once

#include <bycatch/codec.hpp>
#include <bycatch/detail/failed.hpp>

namespace bycatch {

/// A failure in the shape of Apache Beam's `BadRecord`.
struct BadRecord {
  struct {
    std::string human_readable_json_record;     ///< The origin, as JSON.
    std::optional<std::string> encoded_record;  ///< Its exact bytes, where its type has a `Codec`.
    std::optional<std::string> coder;
  } record;
  struct {
    std::string exception;
    std::optional<std::string> exception_stacktrace;
    std::string description;  ///< The step.
  } failure;

  /// With Beam's field names, and the bytes in base64.
  std::string to_json() const;
};

/// One element that failed for good. It owns its data and is immutable, so it may outlive the run and cross threads.
/// All its text is valid UTF-8.
class Failure {
 public:
  explicit Failure(detail::Failed failed) : failed_(std::move(failed)) {}

  const std::string& step() const { return failed_.cause->step; }
  Category category() const { return failed_.cause->category; }
  const std::string& reason() const { return failed_.cause->reason; }
  /// The exception's class, or the `Error::type`.
  const std::string& type() const { return failed_.cause->type; }
  const std::string& message() const { return failed_.message; }
  /// Where the exception was thrown, innermost call first. Empty for an error that was returned.
  const std::string& stack_trace() const { return failed_.cause->trace; }
  const std::string& group() const { return failed_.cause->group; }

  /// What the step received, and the element as it entered the pipeline.
  std::string input() const;
  std::string origin() const;
  /// Their exact bytes, where their types have a `Codec`.
  std::optional<std::string> input_bytes() const;
  std::optional<std::string> origin_bytes() const;

  const std::string& source() const { return failed_.stream->topic; }
  /// The origin's index, line or offset.
  std::int64_t position() const { return failed_.position; }
  const Envelope& envelope() const;
  int retry_count() const { return failed_.retry_count; }
  Time failed_at() const { return failed_.failed_at; }

  BadRecord to_bad_record() const;
  /// A JSON object with the fields of a dead letter.
  std::string to_json(std::string_view pipeline_name = {}) const;
  /// A JSON object with the columns of Asgarde's BigQuery table.
  std::string to_asgarde_json() const;

 private:
  detail::Failed failed_;
};

template <>
struct Codec<Failure> {
  static std::string encode(const Failure& failure) { return failure.to_json(); }
};

}  // namespace bycatch
