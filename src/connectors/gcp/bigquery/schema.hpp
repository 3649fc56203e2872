#pragma once

#include <google/cloud/bigquery/storage/v1/table.pb.h>
#include <google/protobuf/descriptor.pb.h>

#include <string>
#include <unordered_map>
#include <vector>

namespace bycatch::gcp::bigquery {

namespace proto = google::cloud::bigquery::storage::v1;
using Field = proto::TableFieldSchema;

/// A column, or a whole table. Its place among its parent's `parts`, counted from 1, is its number on the wire.
struct Column {
  std::string name{};
  std::string path{};  ///< `address.city`
  Field::Type type = Field::STRUCT;
  Field::Mode mode = Field::NULLABLE;
  bool has_default = false;
  /// The digits that it keeps after the point.
  std::int64_t places = 0;
  std::vector<Column> parts{};
  /// By lower-case name, as BigQuery matches them.
  std::unordered_map<std::string, std::size_t> part_named{};

  /// A timestamp that is finer than microseconds is sent as text.
  bool is_fine_timestamp() const { return type == Field::TIMESTAMP && places > 6; }
};

Column columns_of(const proto::TableSchema& schema);
/// A proto2 message with all of its types nested in it, as a write stream wants.
google::protobuf::DescriptorProto descriptor_of(const Column& table);

}  // namespace bycatch::gcp::bigquery
