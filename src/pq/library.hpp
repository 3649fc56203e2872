#pragma once

#include "core/shared_library.hpp"

#include <libpq-fe.h>

/// `PQ(exec)` is `PQexec`.
#define PQ(function) BYCATCH_FROM(::bycatch::pq::library(), PQ##function)

namespace bycatch::pq {

inline const SharedLibrary& library() {
  static const SharedLibrary loaded("libpq.so.5", "PostgreSQL needs libpq");
  return loaded;
}

}  // namespace bycatch::pq
