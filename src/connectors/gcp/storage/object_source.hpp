#pragma once

#include "connectors/file/file_source.hpp"
#include "connectors/gcp/storage/address.hpp"

namespace bycatch::gcp::storage {

/// The file source, over the objects that the address names when it is opened.
std::shared_ptr<Source> make_object_source(Address address, std::string pipeline_name, file::SourceOptions options);

}  // namespace bycatch::gcp::storage
