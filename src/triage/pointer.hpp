#pragma once

#include "store/letter.hpp"

namespace bycatch::triage {

/// The bytes of a letter that its error is about.
struct Pointer {
  enum class Part : std::uint8_t { record, edit, element };
  Part part = Part::record;
  std::size_t offset = 0;
  std::size_t length = 1;
};

/// The first byte that does not parse, or the value of the first field that the message names and the record has.
std::optional<Pointer> point_at_fault(const Letter& letter);

}  // namespace bycatch::triage
