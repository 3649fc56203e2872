#include "connectors/gcp/bigquery/table.hpp"

#include "connectors/gcp/bigquery/letter_table.hpp"
#include "connectors/http/url.hpp"

#include <fmt/format.h>

namespace bycatch::gcp::bigquery {

using namespace std::chrono_literals;

Table::Table(Options given)
    : options(std::move(given)),
      resource{"the table " + options.shown(), "roles/bigquery.dataEditor"},
      stream(fmt::format("projects/{}/datasets/{}/tables/{}/streams/_default", options.project, options.dataset,
                         options.table)),
      escaped_stream(http::percent_encode(stream)) {}

void Table::open() {
  stub_ = proto::BigQueryWrite::NewStub(open_channel("bigquerystorage.googleapis.com", options.emulator));
  grpc::Status status = read_schema();
  // BigQuery can answer for a missing table as for one that may not be used.
  const bool may_be_missing = status.error_code() == grpc::NOT_FOUND || status.error_code() == grpc::PERMISSION_DENIED;
  if (may_be_missing && !options.letter_columns.empty()) {
    create_letter_table(options);
    status = read_schema();
    if (status.error_code() == grpc::NOT_FOUND)
      fatal(setback_error, resource.name + " was created, and the Storage Write API does not see it yet");
  }
  last_reading_ = status;
  if (!status.ok()) throw Exception(error_of(status, resource));
}

grpc::Status Table::refresh() {
  const std::scoped_lock lock(reading_);
  if (std::chrono::steady_clock::now() - read_at_ > 1s) last_reading_ = read_schema();
  return last_reading_;
}

grpc::Status Table::read_schema() {
  proto::GetWriteStreamRequest request;
  request.set_name(stream);
  request.set_view(proto::FULL);
  proto::WriteStream reply;
  grpc::Status status = stub_->GetWriteStream(call_context("name=" + escaped_stream, 10s).get(), request, &reply);
  read_at_ = std::chrono::steady_clock::now();
  if (status.ok() && reply.table_schema().fields().empty()) status = {grpc::FAILED_PRECONDITION, "it has no columns"};
  if (std::string bytes = reply.table_schema().SerializeAsString(); status.ok() && bytes != schema_bytes_) {
    schema_bytes_ = std::move(bytes);
    columns_ = std::make_shared<Column>(columns_of(reply.table_schema()));
  }
  return status;
}

}  // namespace bycatch::gcp::bigquery
