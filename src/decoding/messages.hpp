#pragma once

// What the sources of messages have in common.

#include "options/component.hpp"

namespace bycatch::decoding {

Option message_format_option();
Option message_header_option();

struct MessageFormat {
  std::string context;  ///< For the source's `Stream`.
  Step decoder;
};
/// Reads those two keys. It also sees to it that the pipeline's state is somewhere that lasts.
MessageFormat set_up_messages(const Setting& source, std::string_view service, Workshop& workshop);

}  // namespace bycatch::decoding
