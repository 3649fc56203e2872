#include "connectors/gcp/bigquery/connection.hpp"

namespace bycatch::gcp::bigquery {

Connection::Connection(const Table& table)
    : context_(call_context("write_stream=" + table.escaped_stream, std::nullopt)),
      stream_(table.stub().PrepareAsyncAppendRows(context_.get(), &queue_)) {}

Connection::~Connection() {
  context_->TryCancel();
  if (state_ == State::open) finish();
  queue_.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; queue_.Next(&tag, &ok);) {
  }
}

std::expected<proto::AppendRowsResponse, grpc::Status> Connection::append(const proto::AppendRowsRequest& request,
                                                                          const std::stop_token& stop) {
  const std::stop_callback cancel(stop, [&] { context_->TryCancel(); });
  if (std::exchange(state_, State::open) == State::unstarted) {
    stream_->StartCall(this);
    if (!wait()) return std::unexpected(finish());
  }
  stream_->Write(request, this);
  if (!wait()) return std::unexpected(finish());
  proto::AppendRowsResponse response;
  stream_->Read(&response, this);
  if (!wait()) return std::unexpected(finish());
  return response;
}

bool Connection::wait() {
  void* tag = nullptr;
  bool ok = false;
  if (queue_.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + std::chrono::minutes(1)) ==
      grpc::CompletionQueue::TIMEOUT) {
    has_timed_out_ = true;
    context_->TryCancel();
    queue_.Next(&tag, &ok);
  }
  return ok;
}

grpc::Status Connection::finish() {
  state_ = State::finished;
  grpc::Status status;
  stream_->Finish(&status, this);
  wait();
  if (has_timed_out_) return {grpc::DEADLINE_EXCEEDED, "no reply came within a minute"};
  return status.ok() ? grpc::Status(grpc::UNAVAILABLE, "the stream was closed") : status;
}

}  // namespace bycatch::gcp::bigquery
