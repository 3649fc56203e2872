#pragma once

#include "library/parts.hpp"

namespace bycatch::detail {

/// For `collect`: records that are only an index. It changes the chain's first step to fetch the element itself.
std::shared_ptr<Source> index_source(const Plan::Parts& parts, Chain& chain);

/// For a durable run: each element's bytes, with a checkpoint that notices a changed input.
std::shared_ptr<Source> encoded_source(const Plan::Parts& parts);

}  // namespace bycatch::detail
