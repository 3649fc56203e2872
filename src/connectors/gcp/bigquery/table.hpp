#pragma once

#include "connectors/gcp/bigquery/schema.hpp"
#include "connectors/gcp/bigquery/sink.hpp"
#include "connectors/gcp/channel.hpp"

#include <google/cloud/bigquery/storage/v1/storage.grpc.pb.h>

#include <atomic>
#include <mutex>

namespace bycatch::gcp::bigquery {

/// What all workers know of the table. Thread-safe between `open` and `close`.
class Table {
 public:
  explicit Table(Options given);

  void open();
  void close() { stub_.reset(); }

  std::shared_ptr<const Column> columns() const { return columns_; }
  /// Reads the schema again, unless that was done just now. Returns how the last reading went.
  grpc::Status refresh();

  proto::BigQueryWrite::Stub& stub() const { return *stub_; }

  const Options options;
  const Resource resource;
  /// The default stream, which needs no upkeep and takes any number of connections.
  const std::string stream;
  const std::string escaped_stream;

 private:
  grpc::Status read_schema();

  std::unique_ptr<proto::BigQueryWrite::Stub> stub_;
  std::atomic<std::shared_ptr<const Column>> columns_;
  std::mutex reading_;  ///< Guards what follows.
  std::string schema_bytes_;
  grpc::Status last_reading_;
  std::chrono::steady_clock::time_point read_at_;
};

}  // namespace bycatch::gcp::bigquery
