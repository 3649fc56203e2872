#pragma once

#include "connectors/gcp/storage/address.hpp"
#include "io/object_store.hpp"

namespace bycatch::gcp::storage {

/// `role` is what to grant if a call is denied. Nothing is sent, and no credentials are sought, until the first call.
std::shared_ptr<ObjectStore> open_bucket(const Address& address, std::string role);

}  // namespace bycatch::gcp::storage
