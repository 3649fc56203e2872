#pragma once

#include "connectors/gcp/bigquery/schema.hpp"
#include "connectors/gcp/bigquery/sink.hpp"
#include "json/parser.hpp"

#include <google/protobuf/unknown_field_set.h>

namespace bycatch::gcp::bigquery {

/// Turns records into rows. It refuses what cannot be sent, or what BigQuery would change in silence; the other checks
/// are BigQuery's. One for each thread.
class RowWriter {
 public:
  struct Row {
    std::string bytes;
    /// The columns that have a default but were given null. On the wire that looks like no value at all.
    std::vector<std::string> nulls;
  };

  explicit RowWriter(const Options& options) : options_(options) {}
  Result<Row> write(const json::Value& record, const Column& table, Arena& arena);

 private:
  using Fields = google::protobuf::UnknownFieldSet;

  Result<std::string> write_struct(const json::Value& object, const Column& parent);
  Result<std::vector<const json::Value*>> match(const json::Value& object, const Column& parent) const;
  Result<> add_column(const json::Value& value, const Column& column, int number, Fields& fields);
  Result<> add_value(const json::Value& value, const Column& column, int number, Fields& fields);
  Result<> add_number(std::string_view text, const Column& column, int number, Fields& fields) const;
  Result<> add_time(std::string_view text, const Column& column, int number, Fields& fields) const;

  const Options& options_;
  json::Parser parser_;
  Arena* arena_ = nullptr;
  std::vector<std::string> nulls_;
};

}  // namespace bycatch::gcp::bigquery
