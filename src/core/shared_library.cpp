#include "core/shared_library.hpp"

#include <bycatch/error.hpp>

#include <dlfcn.h>

namespace bycatch {

SharedLibrary::SharedLibrary(const char* file, std::string need)
    : handle_(::dlopen(file, RTLD_NOW | RTLD_LOCAL)), need_(std::move(need)) {
  if (handle_ == nullptr) fatal("missing_library", need_ + ": " + ::dlerror());
}

void* SharedLibrary::find(const char* symbol) const {
  void* const found = ::dlsym(handle_, symbol);
  if (found == nullptr) fatal("missing_library", need_ + ": " + ::dlerror());
  return found;
}

}  // namespace bycatch
