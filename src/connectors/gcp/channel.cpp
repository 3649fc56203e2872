#include "connectors/gcp/channel.hpp"

#include "connectors/gcp/credentials.hpp"
#include "core/text.hpp"

#include <absl/status/status.h>
#include <fmt/format.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

namespace bycatch::gcp {

std::shared_ptr<grpc::Channel> open_channel(const std::string& host, const std::string& emulator) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(64 << 20);  // One message may have 10 MB; gRPC's default is 4.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 5 * 60 * 1000);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 5000);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // A new channel does not inherit an old one's backoff.
  arguments.SetUserAgentPrefix("bycatch");
  if (!emulator.empty()) {
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    return grpc::CreateCustomChannel(emulator, grpc::InsecureChannelCredentials(), arguments);
  }
  check_named_credentials();
  const auto credentials = grpc::GoogleDefaultCredentials();
  if (!credentials) fatal("no_credentials", fmt::format("no Google Cloud credentials were found: {}", how_to_log_in));
  return grpc::CreateCustomChannel(host, credentials, arguments);
}

std::unique_ptr<grpc::ClientContext> call_context(const std::string& routing, std::optional<Duration> timeout) {
  auto context = std::make_unique<grpc::ClientContext>();
  context->AddMetadata("x-goog-request-params", routing);
  if (timeout) context->set_deadline(std::chrono::system_clock::now() + *timeout);
  return context;
}

bool may_pass(const grpc::Status& status) {
  switch (status.error_code()) {
    case grpc::UNAVAILABLE:
    case grpc::ABORTED:
    case grpc::CANCELLED:
    case grpc::INTERNAL:
    case grpc::RESOURCE_EXHAUSTED:
    case grpc::UNKNOWN:
    case grpc::DEADLINE_EXCEEDED: return true;
    default: return false;
  }
}

std::string name_of(grpc::StatusCode code) { return absl::StatusCodeToString(static_cast<absl::StatusCode>(code)); }

Error error_of(const grpc::Status& status, const Resource& resource) {
  const std::string said = fmt::format("{}: {}", name_of(status.error_code()), printable(status.error_message()));
  if (may_pass(status))
    return {Category::fatal, setback_error, fmt::format("cannot reach {} ({})", resource.name, said)};
  switch (status.error_code()) {
    case grpc::NOT_FOUND:
      return {Category::fatal, "not_found",
              fmt::format("{} does not exist: create it, or correct its name; a new one can take a minute to show ({})",
                          resource.name, said)};
    case grpc::PERMISSION_DENIED:
      return {Category::fatal, "permission_denied",
              fmt::format("this account may not use {}: grant it {}, and check that the API is enabled ({})",
                          resource.name, resource.role, said)};
    case grpc::UNAUTHENTICATED:
      return {Category::fatal, "no_credentials",
              fmt::format("the credentials were refused for {}: {} ({})", resource.name, how_to_log_in, said)};
    default: return {Category::fatal, "refused", fmt::format("a call about {} was refused ({})", resource.name, said)};
  }
}

}  // namespace bycatch::gcp
