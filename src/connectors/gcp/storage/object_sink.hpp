#pragma once

#include "connectors/gcp/storage/address.hpp"
#include "formats/csv_writer.hpp"

#include <bycatch/sink.hpp>

namespace bycatch::gcp::storage {

struct ObjectSinkOptions {
  Address address;
  std::string pipeline_name;
  std::optional<formats::CsvStyle> csv{};
  bool appends = false;
  std::uint64_t size = 128U << 20U;
  Duration every = std::chrono::minutes(5);
};

/// Uploads each epoch's lines as a hidden part before the epoch is committed, and joins committed parts into a numbered
/// object. It keeps nothing on the local disk that another machine would need.
std::shared_ptr<Sink> make_object_sink(ObjectSinkOptions options);

}  // namespace bycatch::gcp::storage
