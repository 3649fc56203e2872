#pragma once

// What both kinds of step need of the interpreter.

#include "core/memory_stream.hpp"
#include "embed/embedded.hpp"
#include "store/letter.hpp"

#include <nanobind/nanobind.h>

namespace bycatch::python {

namespace nb = nanobind;

/// From the tuple of `bycatch.errors.describe`.
Error error_of(nb::handle description);

/// The letter as `dlq export` prints it.
nb::bytes letter_json(const Letter& letter, std::string_view pipeline_name);

/// Sleeps without the GIL, which the thread may or may not hold, and then throws if Ctrl-C was pressed.
void wait_for(Duration time);

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::bytes bytes_of(std::string_view view) { return nb::bytes(view.data(), view.size()); }

void bind_function(nb::module_& module);
void bind_steps(nb::module_& module);

}  // namespace bycatch::python
