#pragma once

#include "io/file_system.hpp"
#include "io/object_store.hpp"

namespace bycatch::gcp::storage {

/// The same for as long as the object has this generation, and on any machine.
FileInfo file_info_of(const ObjectInfo& object);
/// One generation of an object, which can only be read. It holds one piece of it at a time.
std::unique_ptr<File> open_as_file(ObjectStore& objects, ObjectInfo object);

}  // namespace bycatch::gcp::storage
