#pragma once

// The untyped interface between steps and the runner. The composer builds on it; so do the built-in steps.

#include <bycatch/arena.hpp>
#include <bycatch/policies.hpp>
#include <bycatch/record.hpp>

#include <new>
#include <span>
#include <typeinfo>

namespace bycatch {

/// What the runner must know about the values between two steps.
struct ValueType {
  const std::type_info* id = nullptr;
  /// Null where there is nothing to do.
  void (*destroy)(void* value) = nullptr;
  /// For people, when a step fails. Null where the value is the record itself.
  std::string (*describe)(const void* value) = nullptr;
  /// The exact bytes. Null where the type has none.
  std::string (*encode)(const void* value) = nullptr;
  /// Builds a copy in `place`. Set only for values that may be borrowed, and that a move would change.
  void (*copy)(void* place, const void* value) = nullptr;
};

/// A value on its way through the steps.
struct Item {
  /// Steps take turns at the two ways of saying "passed", so that nothing need be cleared between them.
  enum class Verdict : std::uint8_t { none, passed_odd, passed_even, gone };

  void* value = nullptr;
  std::uint32_t record = 0;  ///< Its record's index in the chunk.
  std::uint32_t child = 0;   ///< 0 unless a step split the record.
  Verdict verdict = Verdict::none;
  bool owned = false;     ///< The runner destroys the value, and a step may move from it.
  bool consumed = false;  ///< The running step has moved from the value.
};

/// The items that a step works on. It must give each exactly one verdict, in any order: `pass`, `replace`, `filter`,
/// `fail`, `defer`, `split` or `route`. An item that is left without one stops the run. Valid only during the step's
/// call.
class Batch {
 public:
  /// Calls `handle(item)` for each item. If that throws, the runner blames the item and calls the step again, and the
  /// loop continues with the next.
  template <class Handle>
  void for_each(Handle handle) {
    for (Item* item = cursor_; item != end_;) {
      handle(*item);
      // Volatile, since a fault handler reads it.
      Item* volatile& cursor = cursor_;
      cursor = ++item;
    }
  }

  /// Builds a value in memory that lasts until the batch is written.
  template <class T, class From>
  T* make(From&& from) {
    return ::new (arena_.allocate(sizeof(T), alignof(T)))
        T(static_cast<From&&>(from));  // NOLINT(bugprone-sizeof-expression)
  }
  Arena& arena() { return arena_; }

  /// Sends the value on as it is.
  void pass(Item& item) {
    item.verdict = passed_mark_;
    ++passed_;
  }
  /// Sends on a value from `make` in its place or, if not `owned`, a view of the record as it came.
  void replace(Item& item, void* value, bool owned = true) {
    release(item);
    item.value = value;
    item.owned = owned;
    item.consumed = false;
    pass(item);
  }
  void filter(Item& item) {
    if (records_[item.record].extras != nullptr && !may_filter(item)) return;
    release(item);
    item.verdict = Item::Verdict::gone;
    ++filtered_;
  }
  virtual void fail(Item& item, Error&& error) = 0;
  /// Makes the record pending with no attempt spent. It runs through the steps again after `delay`.
  virtual void defer(Item& item, Duration delay) = 0;

  /// How long a step that waits on the network should go on. It defers the items that it gives up.
  enum class Patience : std::uint8_t {
    endless,       ///< It waits for every call, however slow.
    usual,         ///< It may defer a call that is far slower than the others, and let that call go on.
    send_no_more,  ///< Wait only for calls that were sent already.
    none,          ///< Wait for nothing.
  };
  virtual Patience patience() const = 0;
  /// 32 hex digits that name the item at this step. They are the same on every attempt, restart and replay.
  virtual std::string key_of(const Item& item) const = 0;
  /// The same, but also the same at every step.
  virtual std::string id_of(const Item& item) const = 0;

  /// Adds a child from `make`, which goes on to the next step or, given an `output`, straight to that sink. Children
  /// count only once `split` follows; `fail` destroys them.
  virtual void emit(void* value, const ValueType& type, std::optional<std::size_t> output = {}) = 0;
  virtual void split(Item& item) = 0;
  /// Sends the value straight to a sink.
  virtual void route(Item& item, std::size_t output) = 0;
  virtual std::size_t output_named(std::string_view name) const = 0;
  /// Says that the step is about to move from the value, so that a failure does not show what is left of it.
  virtual void consume(Item& item) = 0;

  const Record& record_of(const Item& item) const { return records_[item.record]; }
  virtual const Stream& stream() const = 0;
  virtual const ValueType& input_type() const = 0;
  /// 1 on the first try.
  virtual int attempt_of(const Item& item) const = 0;
  /// When the batch began.
  Time now() const { return now_; }
  /// Adds one to the step's counter with this index in `Step::counters`.
  void count(std::size_t counter) { ++counters_[counter]; }

 protected:
  ~Batch() = default;
  /// If not, it has given the item another verdict.
  virtual bool may_filter(Item& item) = 0;

  void release(const Item& item) const {
    if (destroy_ != nullptr && item.owned) destroy_(item.value);
  }

  Item* cursor_ = nullptr;
  Item* end_ = nullptr;
  void (*destroy_)(void*) = nullptr;
  Item::Verdict passed_mark_ = Item::Verdict::passed_even;
  std::size_t passed_ = 0;
  std::int64_t filtered_ = 0;
  const Record* records_ = nullptr;
  std::int64_t* counters_ = nullptr;
  Time now_{};
  Arena arena_;
};

/// One thread's copy of a step. All its calls come from that thread. An exception from anything but the body of
/// `Batch::for_each` stops the run, since no record can be blamed for it.
class StepWorker {
 public:
  virtual ~StepWorker() = default;

  virtual void process(Batch& batch) = 0;
  /// For a step that waits on the network: `process` submits the items, and the runner calls this until it returns
  /// false. Each call waits a little, and gives the verdicts that have arrived.
  virtual bool poll(Batch& /*batch*/) { return false; }
  /// Whether the call of an item that this step deferred is still under way. If so, the record is deferred again before
  /// any step runs.
  virtual bool is_waiting_for(const std::string& /*key*/) { return false; }

  virtual void setup() {}
  /// A bundle is a chunk. Its outputs are written only after `finish_bundle` returns.
  virtual void start_bundle() {}
  virtual void finish_bundle() {}
  virtual void teardown() {}
};

/// Changes what an error of one type leads to.
struct ErrorOverride {
  enum class Action : std::uint8_t {
    reclassify,
    skip,  ///< The record counts as filtered.
    pass,  ///< The record goes on as it came. Only for a step that keeps its input's type.
  };
  std::string type{};  ///< A `?` matches any one character.
  Action action = Action::reclassify;
  Category category = Category::validation;
};
/// The one that names the type exactly, or else the first that matches it, or else null.
const ErrorOverride* find_override(std::span<const ErrorOverride> overrides, std::string_view type);

/// One stage of a pipeline. Immutable once built, and shared by all threads.
struct Step {
  std::string name{};
  /// Of the values that it sends on; null where that is the type that it receives.
  const ValueType* output = nullptr;
  /// Called once on each worker thread.
  std::function<std::unique_ptr<StepWorker>()> make_worker{};
  RetryOverride retry{};
  /// The fields whose use of a default it counts, for the run's summary.
  std::vector<std::string> counters{};
  /// In place of the input type's `describe`.
  std::function<std::string(const void*)> describe_input{};
  /// Whether it calls `Batch::split`.
  bool splits = false;
  /// Of a step that splits: makes a child again from its `encode`d bytes. Thread-safe.
  void* (*revive_child)(std::string_view bytes, Arena& arena) = nullptr;
  std::vector<ErrorOverride> errors{};
  /// For a step that is polled, and so needs a timeout of its own: how many items it can have under way in all. Above
  /// 1, the run has enough threads and large enough batches to keep that many waiting.
  unsigned concurrency = 0;
  /// Whether it may do more than compute, as any C++ function may.
  bool reaches_outside = false;
  /// Of a sink: messages with no value may come to it, past all steps.
  bool takes_tombstones = false;

  /// C++ code or a program, whose results and error messages Bycatch cannot vouch for.
  bool runs_users_code() const { return reaches_outside && concurrency <= 1; }
};

}  // namespace bycatch
