#pragma once

#include <bycatch/error.hpp>

#include <typeinfo>

namespace bycatch {

/// The exception that is being handled, as an error, classified by its type and code.
Error current_error();

/// The same, for an exception that no record can be blamed for.
Error current_fatal_error();

/// Where the exception that is being handled was thrown. Set by the optional `bycatch::traces` target.
extern std::string (*current_throw_site)();

std::string demangle(const char* name);

}  // namespace bycatch
