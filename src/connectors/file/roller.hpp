#pragma once

#include "connectors/file/encoder.hpp"
#include "core/clock.hpp"

#include <functional>
#include <mutex>
#include <thread>

namespace bycatch::file {

struct Roll {
  std::optional<std::uint64_t> size;
  std::optional<Duration> every;
};

/// Cuts a sink's rows into numbered outputs, each of which ends at a size or an age.
///
/// It calls the sink with the sink's mutex held. The sink holds that too for each call but `start` and `stop`.
class Roller {
 public:
  /// What the sink does to its open output.
  struct Output {
    std::function<void()> begin;
    std::function<void(std::string_view)> append;
    /// It gets its name with the next commit.
    std::function<void()> finish;
    /// From the timer, when all in it is committed: it gets its name now. If that throws, it is called again later,
    /// with the failure.
    std::function<void(const std::exception_ptr& last_failure)> publish;
  };

  Roller(Roll roll, std::mutex& mutex, Output output) : roll_(roll), mutex_(mutex), output_(std::move(output)) {}

  /// With no output open.
  void start();
  void stop() noexcept;

  // These two throw the timer's failure. The output may have its name by then, so no more can be added to it.
  void write(const Encoder::Text& text, const Encoder& encoder);
  void seal(bool last);
  void committed() { is_committed_ = is_sealed_; }

 private:
  void append(std::string_view bytes);
  void finish();
  bool is_due();
  void watch_time(const std::stop_token& stop);

  const Roll roll_;
  std::mutex& mutex_;
  const Output output_;
  Clock clock_;

  std::optional<Duration> began_;  ///< Empty while no output is open.
  std::uint64_t bytes_ = 0;
  bool is_sealed_ = true;     ///< Nothing was written since the last seal.
  bool is_committed_ = true;  ///< Nothing was written since the last commit.
  std::exception_ptr timer_failure_;
  std::jthread timer_;
};

}  // namespace bycatch::file
