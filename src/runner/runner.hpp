#pragma once

#include "runner/blame.hpp"
#include "runner/identity.hpp"
#include "runner/sentry.hpp"

namespace bycatch {

/// What the runners of one run have in common.
struct Crew {
  Circuits circuits;
  std::string store_id{};
  std::atomic<Batch::Patience> patience = Batch::Patience::usual;
  /// Where no other thread can change `patience`: called often by a step that waits.
  std::function<void()> review_patience{};
};

/// What sets one chunk's run apart.
struct Errand {
  std::size_t probes = 0;  ///< So many of its records may go through an open breaker.
  std::vector<Suspect> suspects{};
};

/// Takes chunks through the steps and gives every record a verdict. One for each thread; it starts none itself.
/// Each method throws for a fatal error, after which only `close` may be called.
class Runner final : private Batch {
 public:
  /// With no crew it is a dry run: nothing is deferred, and no sink's sender runs.
  Runner(const Chain& chain, Clock& clock, Crew* crew = nullptr);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Sets the steps up.
  void open();
  /// `outcome.outputs` must hold rows for each of the chain's outputs; all else in it but `turns` is replaced.
  void run(const Chunk& chunk, Outcome& outcome, const Errand& errand = {});
  /// Tears down each step that was set up.
  void close();

  /// Differs whenever the runner has moved on to another item, and is 0 outside the code that a record can be blamed
  /// for hanging. Any thread may call it.
  std::uint64_t footprint() const;
  /// The item that is in a step. For a signal handler on the runner's own thread.
  std::optional<Suspect> current_item() const;

 private:
  struct Emitted {
    void* value;
    const ValueType* type;
    std::optional<std::size_t> output;
  };
  /// Items on their way to a sink's sender.
  struct Outgoing {
    std::vector<Item> items;
    const ValueType* type = nullptr;
  };

  // runner.cpp: the way through the stages.
  void run_batch(std::size_t first, std::size_t count);
  void run_stage(std::size_t stage);
  void call_worker(Item* first, Item* end);
  void begin_calls(Item* first, Item* end);
  bool has_verdict(const Item& item) const;
  void gather_survivors();
  void write_survivors();
  void send_outgoing();
  void deliver(Item& item, const ValueType& type, std::size_t output);
  Result<> add_row(Rows& rows, const Item& item, const ValueType& type) const;
  void destroy_items();
  void destroy_emitted();
  const Step& step() const { return chain_.stage(stage_); }

  void route(Item& item, std::size_t output) override;
  std::size_t output_named(std::string_view name) const override;
  void consume(Item& item) override;
  const Stream& stream() const override { return *chunk_->stream(); }
  const ValueType& input_type() const override { return *input_; }

  // runner_children.cpp
  void emit(void* value, const ValueType& type, std::optional<std::size_t> output) override;
  void split(Item& item) override;
  std::optional<std::size_t> find_emitted(const PathPart& part) const;
  /// If the pending record is a child that kept its bytes, lets it go on after its split.
  bool revive(const Item& item, const detail::Failed& pending);
  void add_revived();

  // runner_gates.cpp: which items may go on.
  std::size_t batch_end(std::size_t first, std::size_t wanted) const;
  /// Whether the record goes on to the first step.
  bool admit(Item& item, const RecordExtras& extras);
  /// Takes out the items that must not enter the stage.
  void screen_items();
  bool waits_for_sibling(const Item& item) const;
  bool may_filter(Item& item) override;
  Patience patience() const override;
  std::string key_of(const Item& item) const override;
  std::string id_of(const Item& item) const override;
  std::string key_at(std::string_view step, const Item& item, std::string_view path) const;
  const detail::Failed* earlier_failure_of(const Item& item) const;
  int attempt_of(const Item& item) const override;

  // runner_failures.cpp
  void fail(Item& item, Error&& error) override;
  void defer(Item& item, Duration delay) override;
  /// Applies the step's `errors`, and then rejects the item unless they say otherwise.
  void settle_error(Item& item, Error&& error);
  void reject(Item& item, Error&& error);
  void blame(const Item& item, std::size_t stage, const ValueType& type, Error&& error);
  void note_failed_child(const Item& item);
  void report_successes();
  Error classify_current_exception() const;

  const Chain& chain_;
  Clock& clock_;
  Crew* crew_;
  Blame blame_;
  std::vector<std::unique_ptr<StepWorker>> workers_;  ///< By stage; null for a sink with no sender.

  const Chunk* chunk_ = nullptr;
  Outcome* outcome_ = nullptr;
  const Errand* errand_ = nullptr;
  std::size_t stage_ = 0;
  const ValueType* input_ = nullptr;  ///< Of the running step, and so of each item with no verdict yet.
  const ValueType* output_ = nullptr;
  std::vector<Item> items_;
  std::vector<Item> survivors_;
  std::vector<Emitted> emitted_;
  std::vector<std::pair<const Item*, Item>> children_;  ///< Each with its parent.
  std::vector<std::pair<std::size_t, Item>> revived_;   ///< Each with the step that it follows.
  std::vector<Outgoing> outgoing_;                      ///< By output.

  bool is_probing_ = false;
  std::int64_t splits_ = 0;
  std::int64_t reported_successes_ = 0;
  std::map<std::uint32_t, std::string> first_failed_child_;  ///< With `order`: its path, by record.
  std::uint64_t calls_ = 0;
  std::atomic<std::uint64_t> watched_call_ = 0;
};

}  // namespace bycatch
