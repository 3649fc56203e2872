#pragma once

#include "runner/chain.hpp"

#include <bycatch/detail/plan.hpp>

namespace bycatch::detail {

using MakeWorker = decltype(Step::make_worker);

struct Plan::Parts {
  // The input: elements, unless there is a source.
  const ValueType* input_type = nullptr;
  Elements elements{};
  std::shared_ptr<void> elements_owner{};
  /// For elements that cannot be copied: whether a run has had them.
  std::shared_ptr<std::atomic<bool>> elements_spent{};
  std::shared_ptr<Source> source{};
  Describe origin_formatter{};

  Chain chain{};  ///< Its first step decodes bytes.
  const ValueType* last_type = nullptr;
  Describe formatter{};              ///< For the values that leave the last step.
  std::vector<TaggedOutput> tags{};  ///< The chain's outputs after the first.
  std::vector<ErrorRule> rules{};
  std::vector<ErrorHandler*> handlers{};
  bool needs_one_thread = false;

  void add_step(Step step);
};

}  // namespace bycatch::detail
