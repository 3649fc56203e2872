#pragma once

#include <bycatch/error.hpp>

#include <system_error>
#include <vector>

namespace bycatch {

/// The exception that is being handled, as an error, classified by its type and code.
Error current_error();

/// The same, for an exception that no record can be blamed for.
Error current_fatal_error();

/// Where the exception that is being handled was thrown. Set by the optional `bycatch::traces` target.
extern std::string (*current_throw_site)();

/// Names the functions of a stack, with their files and lines. Set by the same target.
extern std::string (*describe_stack)(const std::vector<void*>& stack);

/// Tells that target which throws are worth the cost of a trace.
extern constinit thread_local bool is_inside_steps;

Category category_of(std::error_code code);
std::string demangle(const char* name);

/// Calls a formatter or a codec. A failure is recorded even if describing it fails.
template <class Describe>
std::string safely(const Describe& describe, const void* value, bool* succeeded = nullptr) {
  try {
    return describe(value);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (...) {
    if (succeeded != nullptr) *succeeded = false;
    return "(could not be formatted: " + current_error().type + ")";
  }
}

}  // namespace bycatch
