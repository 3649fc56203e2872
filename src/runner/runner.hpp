#pragma once

#include "core/clock.hpp"
#include "runner/blame.hpp"
#include "runner/chain.hpp"

namespace bycatch {

/// Takes chunks through the steps and gives every record a verdict. One for each thread; it starts none itself.
/// Each method throws for a fatal error, after which only `close` may be called.
class Runner final : private Batch {
 public:
  Runner(const Chain& chain, Clock& clock);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Sets the steps up.
  void open();
  /// `outcome.outputs` must hold rows for each of the chain's outputs; all else in it is replaced.
  void run(const Chunk& chunk, Outcome& outcome);
  /// Tears down each step that was set up.
  void close();

 private:
  struct Emitted {
    void* value;
    const ValueType* type;
    std::optional<std::size_t> output;
  };

  void run_batch(std::size_t first, std::size_t count);
  /// Whether the record goes on to the first step.
  bool admit(Item& item, const RecordExtras& extras);
  void run_step();
  bool has_verdict(const Item& item) const;
  void gather_survivors();
  void write_survivors();
  void deliver(Item& item, const ValueType& type, std::size_t output);
  void destroy_items();
  void destroy_emitted();
  Result<> add_row(Rows& rows, const Item& item, const ValueType& type) const;
  void reject(Item& item, Error&& error);
  /// `step` is null for a sink.
  void blame(const Item& item, const Step* step, std::string_view name, const ValueType& type, Error&& error);
  Error classify_current_exception() const;
  const Step& step() const { return chain_.steps[step_]; }
  const detail::Failed* earlier_failure_of(const Item& item) const;

  void fail(Item& item, Error&& error) override;
  void emit(void* value, const ValueType& type, std::optional<std::size_t> output) override;
  void split(Item& item) override;
  void route(Item& item, std::size_t output) override;
  std::size_t output_named(std::string_view name) const override;
  void consume(Item& item) override;
  bool may_filter(Item& item) override;
  const Stream& stream() const override { return *chunk_->stream(); }
  int attempt_of(const Item& item) const override;

  const Chain& chain_;
  Clock& clock_;
  Blame blame_;
  std::vector<std::unique_ptr<StepWorker>> workers_;

  const Chunk* chunk_ = nullptr;
  Outcome* outcome_ = nullptr;
  std::size_t step_ = 0;
  const ValueType* input_ = nullptr;  ///< Of the running step, and so of each item with no verdict yet.
  const ValueType* output_ = nullptr;
  std::vector<Item> items_;
  std::vector<Item> survivors_;
  std::vector<Emitted> emitted_;
  std::vector<std::pair<const Item*, Item>> children_;  ///< Each with its parent.
};

}  // namespace bycatch
