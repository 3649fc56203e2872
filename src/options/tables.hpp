#pragma once

// The keys that every sink with columns takes.

#include "options/option.hpp"

namespace bycatch {

inline Option other_fields_option() {
  return {.name = "other_fields",
          .doc = "For a field with no column. Left out, it is `reject`, or `drop` for dead letters.",
          .choices = {"reject", "drop"}};
}

inline Option rounding_option() {
  return {.name = "rounding",
          .doc = "For a number or a time with more digits than its column keeps.",
          .fallback = "reject",
          .choices = {"reject", "allow"}};
}

}  // namespace bycatch
