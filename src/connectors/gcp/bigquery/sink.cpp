#include "connectors/gcp/bigquery/sink.hpp"

#include "connectors/gcp/bigquery/connection.hpp"
#include "connectors/gcp/bigquery/rows.hpp"
#include "connectors/gcp/sender.hpp"
#include "core/text.hpp"
#include "steps/sending_sink.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <ranges>

namespace bycatch::gcp::bigquery {
namespace {

/// A request must stay under 10 MB, with its descriptor.
constexpr std::size_t max_request_bytes = 9'999'000;

/// BigQuery's message can quote the value bare, so the group is told by the first column that it names.
Error error_of_row(const std::string& message, const Column& table) {
  std::string pattern = "BigQuery refused the row";
  const auto is_in_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  for (const auto word :
       message | std::views::chunk_by([&](char a, char b) { return is_in_word(a) && is_in_word(b); })) {
    const auto found = table.part_named.find(to_lower(std::string_view(word)));
    if (found == table.part_named.end()) continue;
    pattern += fmt::format(" for its `{}`", table.parts[found->second].name);
    break;
  }
  return {Category::validation, "row_error", message, pattern, "rejected"};
}

class Appender final : public Courier {
 public:
  explicit Appender(std::shared_ptr<Table> table) : table_(std::move(table)), writer_(table_->options) {
    use_latest_columns();
  }

  Capacity capacity() const override { return {SIZE_MAX, max_request_bytes - layout_->descriptor_bytes}; }

  Result<Parcel> pack(const json::Value& record, Batch& batch, const Item& /*item*/) override {
    if (std::exchange(has_sent_, false)) {
      groups_.clear();
      use_latest_columns();
    }
    Result<RowWriter::Row> row = writer_.write(record, *layout_->columns, batch.arena());
    // The table may have been changed to take it.
    if (!row) {
      if (const grpc::Status status = table_->refresh(); !status.ok()) {
        Error error = write_error(status, table_->resource);
        if (error.category != Category::fatal) error.category = Category::outage;
        return std::unexpected(std::move(error));
      }
      if (use_latest_columns()) row = writer_.write(record, *layout_->columns, batch.arena());
    }
    if (!row) return std::unexpected(std::move(row.error()));
    if (row->bytes.size() > capacity().bytes)
      return std::unexpected(
          Error{Category::poison, "too_large", "a request to BigQuery can have at most 10 MB", {}, "too_large"});
    std::string group = fmt::format("{} {}", layouts_used_, fmt::join(row->nulls, "\n"));
    groups_.try_emplace(group, layout_, std::move(row->nulls));
    return Parcel{std::move(row->bytes), std::move(group)};
  }

  std::optional<Refusal> send(std::span<const Parcel* const> parcels, const std::stop_token& stop) override {
    has_sent_ = true;
    const Group& group = groups_.at(parcels.front()->group);
    if (connected_for_ != group.layout) connection_.reset();
    const bool is_reused = connection_.has_value();
    auto response = append(group, parcels, stop);
    // Idle connections are closed as a matter of course.
    if (!response && is_reused && may_pass(response.error()) && !stop.stop_requested())
      response = append(group, parcels, stop);
    if (!response) return refusal_for(response.error(), group);
    if (response->has_updated_schema()) std::ignore = table_->refresh();
    if (!response->has_error() && response->row_errors().empty()) return std::nullopt;
    Refusal refusal;
    for (const proto::RowError& row : response->row_errors()) {
      if (row.index() >= 0 && row.index() < std::ssize(parcels))
        refusal.culprits.emplace_back(row.index(), error_of_row(row.message(), *group.layout->columns));
    }
    if (!refusal.culprits.empty()) return refusal;
    connection_.reset();
    const google::rpc::Status& error = response->error();
    const auto code = response->has_error() ? static_cast<grpc::StatusCode>(error.code()) : grpc::INVALID_ARGUMENT;
    return refusal_for({code, error.message(), error.SerializeAsString()}, group);
  }

 private:
  struct Layout {
    std::shared_ptr<const Column> columns;
    google::protobuf::DescriptorProto descriptor = descriptor_of(*columns);
    std::size_t descriptor_bytes = descriptor.ByteSizeLong();
  };
  struct Group {
    std::shared_ptr<const Layout> layout;
    std::vector<std::string> nulls;
  };

  /// Returns whether they differ.
  bool use_latest_columns() {
    std::shared_ptr<const Column> latest = table_->columns();
    if (layout_ && layout_->columns == latest) return false;
    layout_ = std::make_shared<Layout>(std::move(latest));
    ++layouts_used_;
    return true;
  }

  std::expected<proto::AppendRowsResponse, grpc::Status> append(const Group& group,
                                                                std::span<const Parcel* const> parcels,
                                                                const std::stop_token& stop) {
    proto::AppendRowsRequest request;
    request.set_write_stream(table_->stream);
    request.set_default_missing_value_interpretation(request.DEFAULT_VALUE);
    for (const std::string& name : group.nulls)
      (*request.mutable_missing_value_interpretations())[name] = request.NULL_VALUE;
    for (const Parcel* const parcel : parcels)
      request.mutable_proto_rows()->mutable_rows()->add_serialized_rows(parcel->bytes);
    if (!connection_) {
      connection_.emplace(*table_);
      connected_for_ = group.layout;
      *request.mutable_proto_rows()->mutable_writer_schema()->mutable_proto_descriptor() = group.layout->descriptor;
    }
    auto response = connection_->append(request, stop);
    if (!response) connection_.reset();
    return response;
  }

  /// For a failure that names no row. The table may have been changed, so lately even that not all of BigQuery knows.
  Refusal refusal_for(const grpc::Status& status, const Group& group) {
    Error error = write_error(status, table_->resource);
    if (error.category != Category::validation) return {error};
    std::ignore = table_->refresh();
    const auto detail = detail_of<proto::StorageError>(status);
    if (table_->columns() != group.layout->columns ||
        (detail && detail->code() == detail->SCHEMA_MISMATCH_EXTRA_FIELDS))
      error.category = Category::outage;
    return {error};
  }

  const std::shared_ptr<Table> table_;
  RowWriter writer_;
  std::shared_ptr<const Layout> layout_;
  int layouts_used_ = 0;
  std::map<std::string, Group> groups_;  ///< Of the batch at hand.
  bool has_sent_ = false;
  std::optional<Connection> connection_;
  std::shared_ptr<const Layout> connected_for_;
};

class BigQuerySink final : public steps::SendingSink {
 public:
  explicit BigQuerySink(std::shared_ptr<Table> table)
      : SendingSink(sending_step([table] { return std::make_unique<Appender>(table); })), table_(std::move(table)) {}

  std::string open(const Context& /*context*/, const std::optional<std::string>& /*state*/) override {
    table_->open();
    return {};
  }
  void close() noexcept override { table_->close(); }

 private:
  std::shared_ptr<Table> table_;
};

}  // namespace

std::shared_ptr<Sink> make_sink(Options options) {
  return std::make_shared<BigQuerySink>(std::make_shared<Table>(std::move(options)));
}

}  // namespace bycatch::gcp::bigquery
