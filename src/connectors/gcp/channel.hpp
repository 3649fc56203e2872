#pragma once

// gRPC to Google's services, and whose fault each status is.

#include <bycatch/error.hpp>

#include <google/rpc/status.pb.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <memory>

namespace bycatch::gcp {

/// To `host` with the application default credentials, or else to `emulator`, if there is one, with none.
/// gRPC starts threads, so this is called only when a component is opened, after the supervisor has forked.
std::shared_ptr<grpc::Channel> open_channel(const std::string& host, const std::string& emulator);

/// `routing` tells Google's front end where the resource lives, as in `topic=projects/P/topics/T`.
std::unique_ptr<grpc::ClientContext> call_context(const std::string& routing, std::optional<Duration> timeout);

/// What a call is about, for messages.
struct Resource {
  std::string name;  ///< As in "the topic projects/P/topics/T".
  std::string role;  ///< The IAM role that grants the call.
};

bool may_pass(const grpc::Status& status);
/// `NOT_FOUND`, say.
std::string name_of(grpc::StatusCode code);
/// A `setback_error` if it may pass. Otherwise fatal, with what the operator can do.
Error error_of(const grpc::Status& status, const Resource& resource);

/// The part of this type that a service has attached to its status.
template <class Detail>
std::optional<Detail> detail_of(const grpc::Status& status) {
  google::rpc::Status whole;
  if (!whole.ParseFromString(status.error_details())) return std::nullopt;
  for (const google::protobuf::Any& part : whole.details()) {
    if (Detail detail; part.UnpackTo(&detail)) return detail;
  }
  return std::nullopt;
}

}  // namespace bycatch::gcp
