#include <bycatch/detail/failed.hpp>

namespace bycatch::detail {

const Failed::Rare Failed::nothing_rare;

Failed::Rare& Failed::edit_rare() {
  if (rare_.use_count() != 1) rare_ = std::make_shared<Rare>(rare());
  return *rare_;
}

}  // namespace bycatch::detail
