#pragma once

#include "connectors/gcp/bigquery/table.hpp"

#include <grpcpp/completion_queue.h>

#include <stop_token>

namespace bycatch::gcp::bigquery {

/// One `AppendRows` stream, with one request under way at a time. Unlike a blocking stream, each wait has a time limit.
class Connection {
 public:
  explicit Connection(const Table& table);
  ~Connection();

  /// After any failure the connection is of no more use.
  std::expected<proto::AppendRowsResponse, grpc::Status> append(const proto::AppendRowsRequest& request,
                                                                const std::stop_token& stop);

 private:
  /// Whether the operation that was last begun succeeded.
  bool wait();
  grpc::Status finish();

  grpc::CompletionQueue queue_;
  std::unique_ptr<grpc::ClientContext> context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<proto::AppendRowsRequest, proto::AppendRowsResponse>> stream_;
  enum class State : std::uint8_t { unstarted, open, finished } state_ = State::unstarted;
  bool has_timed_out_ = false;
};

}  // namespace bycatch::gcp::bigquery
