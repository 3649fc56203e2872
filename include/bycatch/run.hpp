#pragma once

// The options and the results of running a composer.

#include <bycatch/failure.hpp>
#include <bycatch/ledger.hpp>
#include <bycatch/policies.hpp>
#include <bycatch/selection.hpp>

#include <atomic>
#include <map>

namespace bycatch {

/// Names an extra output of an `apply` step.
template <class T>
struct Tag {
  std::string name;
};

struct StepOptions {
  RetryOverride retry{};
  /// `setup` and `teardown` run once on each worker thread. The other two run around each bundle of elements, and the
  /// bundle's outputs count only once `finish_bundle` has returned. An exception from any of them stops the run.
  std::function<void()> setup{};
  std::function<void()> start_bundle{};
  std::function<void()> finish_bundle{};
  std::function<void()> teardown{};
};

struct CollectOptions {
  /// 1 is the calling thread, and 0 is one for each core. Each thread calls its own copy of each step's function.
  unsigned threads = 1;
  Retry retry{};
  Limits limits{};
};

struct RunOptions {
  /// Required. Letters, digits, `_`, `-` and `.`.
  std::string name{};
  /// Left empty, it is `.bycatch/NAME`. The `bycatch` command takes this folder in place of a pipeline file.
  std::string state_dir{};
  unsigned threads = 1;  ///< As in `CollectOptions`.
  Retry retry{};
  /// Left empty, they are the defaults, with no pause for an endless source.
  std::optional<Thresholds> thresholds{};
  Limits limits{};
  /// Once it is true, the run commits what it holds and returns. Any thread, or a signal handler, may set it.
  const std::atomic<bool>* drain = nullptr;
  /// Runs the pipeline in a forked process, and starts that again when a record crashes or hangs it. Steps, source and
  /// sinks then change nothing in this process's memory. Call `run` before the program starts other threads.
  bool supervise = false;
  /// YAML with the keys `dead_letters`, `metrics` and `alerts` of a pipeline file.
  std::string settings{};
  /// A PostgreSQL database for the store, which copies on several machines can share. Left empty, the store is in
  /// `state_dir`. Given the folder, the `bycatch` command takes the URL from `BYCATCH_STORE_URL`.
  std::string store_url{};
  /// Gets warnings, from any thread. Left empty, they go to standard error.
  std::function<void(const std::string&)> log{};
};

/// For each step and sink, how many elements failed there for good in this run.
using FailureCounts = std::map<std::string, std::int64_t, std::less<>>;

struct RunResult {
  RunState state = RunState::finished;  ///< Or `drained`, `cancelled` or `paused`: run again to continue.
  Ledger ledger;                        ///< Of all runs with this state folder.
  Ledger this_run;
  FailureCounts failures_by_step;
};

namespace detail {

struct Gathered {
  // In the library, so that each user's file need not compile them.
  Gathered();
  Gathered(const Gathered& other);
  Gathered(Gathered&& other) noexcept;
  Gathered& operator=(const Gathered& other);
  Gathered& operator=(Gathered&& other) noexcept;
  ~Gathered();

  std::vector<Failure> failures;  ///< Of all steps, in input order, apart from those that were retried.
  Ledger ledger;
  FailureCounts failures_by_step;

 protected:
  void* find_tagged(const std::string& name, const std::type_info& type) const;

 private:
  friend struct Plan;
  std::map<std::string, std::pair<const std::type_info*, std::shared_ptr<void>>> tagged_;
};

}  // namespace detail

/// What `collect` gives. It also binds as `auto [outputs, failures]`.
template <class T>
struct Collected : detail::Gathered {
  std::vector<T> outputs;

  template <class U>
  std::vector<U>& tagged(const Tag<U>& tag) {
    return *static_cast<std::vector<U>*>(find_tagged(tag.name, typeid(U)));
  }

  template <std::size_t Index>
  auto& get() & {
    if constexpr (Index == 0) {
      return outputs;
    } else {
      return failures;
    }
  }
  template <std::size_t Index>
  const auto& get() const& {
    return const_cast<Collected&>(*this).template get<Index>();
  }
  template <std::size_t Index>
  auto&& get() && {
    return std::move(get<Index>());
  }
};

}  // namespace bycatch

template <class T>
struct std::tuple_size<bycatch::Collected<T>> : std::integral_constant<std::size_t, 2> {};
template <std::size_t Index, class T>
struct std::tuple_element<Index, bycatch::Collected<T>>
    : std::type_identity<std::vector<std::conditional_t<Index == 0, T, bycatch::Failure>>> {};
