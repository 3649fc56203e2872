#pragma once

#include "cel/functions.hpp"

#include <string>

namespace bycatch::cel {

/// What `string()` gives. For a container, only the name of its type.
std::string scalar_text(const Value& value);

/// `"%s of %d".format([...])`.
Value format_string(Context& context, Arguments arguments);

}  // namespace bycatch::cel
