#pragma once

#include <bycatch/failure.hpp>
#include <bycatch/sink.hpp>

namespace bycatch {

/// One place for the failures of any number of composers, with those of their sources and sinks. Attach it with
/// `Composer::report_to`; it must outlive their runs. Thread-safe.
///
/// It must be closed exactly once, so that failures cannot go unseen. Each of these throws `Exception`: adding after
/// `close`, reading before it, closing twice, and destroying it while open (unless another exception is in flight).
class ErrorHandler {
 public:
  /// Gathers failures in memory.
  ErrorHandler();
  /// Writes them to a `SinkOf<Failure>`, or as JSON to a file, as they come, and keeps none.
  explicit ErrorHandler(std::shared_ptr<Sink> sink);
  ErrorHandler(const ErrorHandler&) = delete;
  ErrorHandler& operator=(const ErrorHandler&) = delete;
  ~ErrorHandler() noexcept(false);

  void add(std::span<const Failure> failures);
  /// Makes what the sink was given durable.
  void close();

  std::size_t count() const;
  /// Of a handler with no sink.
  const std::vector<Failure>& failures() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bycatch
