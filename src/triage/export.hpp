#pragma once

#include "store/letter.hpp"

namespace bycatch::triage {

/// Appends a dead letter as one line of JSON. `flush` may empty `out`; it is called between the pieces of a record that
/// is too large to hold. An id of 0 is written as null.
void write_letter(const Letter& letter, std::string_view pipeline_name, Buffer& out,
                  const std::function<void()>& flush);

}  // namespace bycatch::triage
