#pragma once

#include "io/object_store.hpp"
#include "options/component.hpp"

namespace bycatch::gcp::storage {

SourceComponent source_component();
SinkComponent sink_component();

/// The key `gcs` of `store`.
Option store_option();
/// All that `open_store_place` needs of that key, in one text.
std::string store_url_of(const Setting& gcs, Problems& problems);
ObjectPlace open_store_place(const std::string& store_url);

}  // namespace bycatch::gcp::storage
