#pragma once

#include <bycatch/detail/failed.hpp>
#include <bycatch/ledger.hpp>
#include <bycatch/sink.hpp>

namespace bycatch {

/// What a runner does with each record. Immutable while it runs.
struct Chain {
  /// The first receives each `Record`, and decodes it.
  std::vector<Step> steps;
  /// For each sink: its name, its policies, and its sender if it has one. What leaves the last step goes to the first.
  std::vector<Step> outputs{{.name = "sink"}};
  /// For steps and sinks with no policy of their own.
  Retry retry{};
  /// Seeds the jitter of retries.
  std::uint64_t seed = 0;
  /// The user's own categories. The first that matches an error's type, or an exception, replaces the usual one.
  struct Rule {
    std::string type;
    bool (*matches_current_exception)();
    Category category;
  };
  std::vector<Rule> rules{};
  /// Fills in `raw` and the origin's text, for a source whose records are values and have no bytes.
  std::function<void(const Record&, detail::Failed&)> describe_origin{};

  struct Order {
    /// Takes a decoded record, and sends on its key, as a value that has an `encode`.
    Step key;
    bool hold_after_dead = false;
  };
  std::optional<Order> order{};

  // A stage is a step or, after those, an output.
  std::size_t stage_count() const { return steps.size() + outputs.size(); }
  const Step& stage(std::size_t index) const {
    return index < steps.size() ? steps[index] : outputs[index - steps.size()];
  }
  std::optional<std::size_t> stage_named(std::string_view name) const;
  /// A list that came from outside may differ the next time, so its children are not found again by their index. A
  /// pending one keeps its own bytes, and a dead one is known by their hash.
  bool keeps_children_of(std::size_t step) const;
  /// The largest `concurrency` of any stage.
  unsigned concurrency() const;
};

/// The stage of a sink, with this name.
Step output_of(const Sink& sink, std::string name);
Error missing_child(std::string_view why);

/// Dead letters tell steps and sinks apart by name, so no two may share one.
std::optional<std::string> problem_with_step_name(const Chain& chain, const std::string& name);
/// `wanted`, or else `wanted_2`, `wanted_3` and so on.
std::string unused_step_name(const Chain& chain, const std::string& wanted);

/// What became of one chunk.
struct Outcome {
  /// Says which child of its record an item is.
  struct Child {
    std::uint32_t parent = 0;
    std::uint32_t step = 0;
    std::uint32_t index = 0;
    std::uint32_t siblings = 0;  ///< Itself included.
    // Only where the chain `keeps_children_of` the step.
    std::uint64_t hash = 0;
    std::string bytes{};
  };
  struct RowOrigin {
    std::uint32_t record = 0;
    std::uint32_t child = 0;
  };
  struct Output {
    std::unique_ptr<Rows> rows;
    std::vector<RowOrigin> origins;  ///< For each row, in case the sink refuses it.
  };

  /// A record's place in its key's line.
  struct Turn {
    std::int64_t key = 0;
    std::int64_t number = 0;
  };

  Ledger ledger;
  std::vector<Output> outputs;
  std::vector<Turn> turns;  ///< With `order`: by record, given by the caller, and copied into its failures.
  std::vector<detail::Failed> failures;
  /// By record, if any: a step has moved from the only copy, so it can be neither shown nor tried again.
  std::vector<bool> consumed_origins;
  std::vector<Child> children;         ///< `Item::child` indexes this; the first entry is unused.
  std::vector<std::int64_t> counters;  ///< Those of all steps, in order.
  std::vector<std::int64_t> entered;   ///< By stage: how many items reached it.
};

}  // namespace bycatch
