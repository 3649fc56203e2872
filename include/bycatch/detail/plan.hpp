#pragma once

#include <bycatch/run.hpp>
#include <bycatch/typed_sink.hpp>

namespace bycatch {

class ErrorHandler;
class Plugins;

namespace detail {

using Describe = std::function<std::string(const void*)>;
using MakeWorker = std::function<std::unique_ptr<StepWorker>()>;

/// Values in memory, side by side.
struct Elements {
  std::shared_ptr<void> owner;  ///< Null if they are borrowed.
  char* first = nullptr;
  std::size_t count = 0;
  std::size_t stride = 0;
  /// Of values that cannot be copied: whether a run has had them.
  std::shared_ptr<std::atomic<bool>> spent{};
};

/// A list that a sink fills in memory.
struct Gatherer {
  std::shared_ptr<Sink> sink;
  std::shared_ptr<void> values;
};

template <class T>
Gatherer make_gatherer() {
  struct Appender final : SinkOf<T> {
    void write_values(std::vector<T>& values, std::vector<Rejection>& /*rejections*/) override {
      for (auto&& value : values) all->push_back(std::move(value));
    }
    std::shared_ptr<std::vector<T>> all = std::make_shared<std::vector<T>>();
  };
  const auto sink = std::make_shared<Appender>();
  return {sink, sink->all};
}

/// A composer without its types. All that does not depend on them is compiled once, in the library.
struct Plan {
  struct TaggedOutput {
    std::string name;
    const std::type_info* type;
    Gatherer (*gatherer)();
    std::shared_ptr<Sink> sink;
  };
  struct Traits {
    bool is_copyable;
    bool splits;
  };
  struct ErrorRule {
    const std::type_info* type;
    bool (*matches_current_exception)();
    Category category;
  };

  Plan(const ValueType& type, Elements elements, MakeWorker decoder);
  Plan(const ValueType& type, std::shared_ptr<Source> source, MakeWorker decoder);
  Plan(const Plan& other);
  Plan(Plan&& other) noexcept;
  Plan& operator=(Plan other) noexcept;
  ~Plan();

  /// `output` is null for a step that passes its input on.
  Plan with_step(std::string name, const ValueType* output, MakeWorker make_worker, const RetryOverride& retry,
                 Traits traits) const;
  Plan with_yaml_steps(const std::string& yaml, const Plugins* plugins) const;
  Plan with_formatter(Describe formatter) const;
  Plan with_tag(TaggedOutput tag) const;
  Plan with_rule(ErrorRule rule) const;
  Plan with_handler(ErrorHandler& handler) const;

  void collect(std::shared_ptr<Sink> sink, const CollectOptions& options, Gathered& result) const;
  /// With `replay`, it runs those dead letters and reads no input.
  RunResult run(std::shared_ptr<Sink> sink, const RunOptions& options, const Selection* replay) const;

  struct Parts;

 private:
  std::unique_ptr<Parts> parts_;
};

}  // namespace detail
}  // namespace bycatch
