#pragma once

#include <bycatch/record.hpp>

namespace bycatch {

/// Of records that a program hands over itself.
inline const std::shared_ptr<const Stream>& memory_stream() {
  static const auto stream = std::make_shared<const Stream>(Stream{"memory", "memory"});
  return stream;
}

}  // namespace bycatch
