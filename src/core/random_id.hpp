#pragma once

#include "core/hash.hpp"

#include <random>

namespace bycatch {

/// 16 hexadecimal digits.
inline std::string random_id() {
  std::random_device random;
  return hex_of(std::uniform_int_distribution<std::uint64_t>()(random));
}

}  // namespace bycatch
