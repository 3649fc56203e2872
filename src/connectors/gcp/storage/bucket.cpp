#include "connectors/gcp/storage/bucket.hpp"

#include "connectors/gcp/credentials.hpp"
#include "core/random_id.hpp"
#include "core/text.hpp"

#include <fmt/format.h>
#include <google/cloud/oauth2/access_token_generator.h>
#include <google/cloud/storage/client.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>

namespace bycatch::gcp::storage {
namespace {

namespace cloud = ::google::cloud;
namespace gcs = ::google::cloud::storage;
using cloud::StatusCode;

/// Tells a write of our own, whose reply was lost, from another's: both give 412 when they are repeated.
constexpr const char* write_mark = "bycatch-write";

bool may_pass(const cloud::Status& status) {
  using enum StatusCode;
  // A checksum that is wrong is `kDataLoss`, and a transfer that broke off may be `kUnknown` or `kAborted`.
  return std::ranges::contains(
      std::array{kUnavailable, kDeadlineExceeded, kInternal, kResourceExhausted, kAborted, kUnknown, kDataLoss},
      status.code());
}

std::string said_in(const cloud::Status& status) {
  return fmt::format("{}: {}", cloud::StatusCodeToString(status.code()), printable(shorten(status.message(), 400)));
}

bool has_credentials_file() {
  const char* const home = std::getenv("HOME");
  std::error_code ignored;
  return std::getenv("GOOGLE_APPLICATION_CREDENTIALS") != nullptr ||
         (home != nullptr &&
          std::filesystem::exists(std::string(home) + "/.config/gcloud/application_default_credentials.json", ignored));
}

/// To the client, a machine with no credentials looks like one whose metadata server is down, which would be waited
/// for.
std::shared_ptr<cloud::Credentials> default_credentials() {
  check_named_credentials();
  auto credentials = cloud::MakeGoogleDefaultCredentials();
  const auto token = cloud::oauth2::MakeAccessTokenGenerator(*credentials)->GetToken();
  if (token) return credentials;
  // Only the code is shown, since the message may quote the credentials.
  const std::string code = cloud::StatusCodeToString(token.status().code());
  if (may_pass(token.status()) && has_credentials_file())
    fatal(setback_error, fmt::format("cannot get a token for Cloud Storage ({})", code));
  fatal("no_credentials", fmt::format("no usable Google Cloud credentials were found ({}): {}", code, how_to_log_in));
}

gcs::Client make_client(const std::string& emulator) {
  using namespace std::chrono_literals;
  // Enough for a stale connection or a single 503. An outage is the run's to wait out.
  auto options = cloud::Options()
                     .set<gcs::RetryPolicyOption>(gcs::LimitedErrorCountRetryPolicy(2).clone())
                     .set<gcs::BackoffPolicyOption>(gcs::ExponentialBackoffPolicy(400ms, 2s, 2).clone())
                     .set<gcs::TransferStallTimeoutOption>(20s)
                     .set<gcs::DownloadStallTimeoutOption>(20s)
                     .set<cloud::UserAgentProductsOption>({"bycatch"});
  if (!emulator.empty()) options.set<gcs::RestEndpointOption>("http://" + emulator);
  options.set<cloud::UnifiedCredentialsOption>(emulator.empty() ? default_credentials()
                                                                : cloud::MakeInsecureCredentials());
  return gcs::Client(std::move(options));
}

/// One for each process, since a forked one must neither use nor close its parent's connections.
gcs::Client client_for(const std::string& emulator) {
  static std::mutex mutex;
  static auto& clients = *new std::map<std::pair<pid_t, std::string>, gcs::Client>();
  const std::scoped_lock lock(mutex);
  const std::pair key(::getpid(), emulator);
  const auto known = clients.find(key);
  return (known != clients.end() ? known : clients.emplace(key, make_client(emulator)).first)->second;
}

ObjectInfo info_of(const gcs::ObjectMetadata& object) {
  return {object.name(), object.generation(), object.size(), std::chrono::time_point_cast<Duration>(object.updated()),
          object.metadata()};
}

gcs::WithObjectMetadata with_marks(const ObjectMarks& marks) {
  gcs::ObjectMetadata metadata;
  metadata.mutable_metadata() = marks;
  metadata.set_content_type("application/octet-stream");
  return gcs::WithObjectMetadata(std::move(metadata));
}

class Bucket final : public ObjectStore {
 public:
  Bucket(Address address, std::string role) : address_(std::move(address)), role_(std::move(role)) {}

  std::string url_of(const std::string& name) const override { return address_.url_of(printable(name)); }

  void list(const std::string& prefix, const std::string& first, const std::function<void(ObjectInfo)>& take) override {
    for (const auto& object :
         client().ListObjects(address_.bucket, prefix.empty() ? gcs::Prefix() : gcs::Prefix(prefix),
                              first.empty() ? gcs::StartOffset() : gcs::StartOffset(first))) {
      if (!object) fail(object.status(), prefix);
      take(info_of(*object));
    }
  }

  std::optional<ObjectInfo> find(const std::string& name) override {
    const auto object = client().GetObjectMetadata(address_.bucket, name);
    if (object) return info_of(*object);
    if (object.status().code() != StatusCode::kNotFound) fail(object.status(), name);
    return std::nullopt;
  }

  std::string read(const ObjectInfo& object, std::uint64_t offset, std::uint64_t bytes) override {
    const std::uint64_t end = std::min(object.size, offset + bytes);
    // Only a read with no range is checked against the object's checksum.
    const gcs::ReadRange range = offset == 0 && end == object.size ? gcs::ReadRange()
                                                                   : gcs::ReadRange(static_cast<std::int64_t>(offset),
                                                                                    static_cast<std::int64_t>(end));
    // The service would otherwise decompress an object with `Content-Encoding: gzip`, and ignore the range.
    gcs::ObjectReadStream stream = client().ReadObject(address_.bucket, object.name, gcs::Generation(object.generation),
                                                       range, gcs::AcceptEncodingGzip());
    std::string content(end - offset + 1, '\0');
    stream.read(content.data(), std::ssize(content));
    if (stream.status().code() == StatusCode::kNotFound)
      fatal(setback_error, url_of(object.name) + " was replaced or removed while it was being read");
    if (!stream.status().ok()) fail(stream.status(), object.name);
    content.resize(stream.gcount());
    if (content.size() != end - offset)
      fatal(setback_error,
            fmt::format("{} gave {} bytes in place of {}", url_of(object.name), content.size(), end - offset));
    return content;
  }

  std::optional<ObjectInfo> create(const std::string& name, const Blob& content, ObjectMarks marks) override {
    marks[write_mark] = random_id();
    if (content.size() <= piece_bytes) {
      std::string bytes;
      content.read([&](std::string_view piece) { bytes += piece; });
      return own(client().InsertObject(address_.bucket, name, bytes, gcs::IfGenerationMatch(0), with_marks(marks)),
                 name, marks);
    }
    // By default, a stream that an exception destroys would publish what it has.
    gcs::ObjectWriteStream stream = client().WriteObject(address_.bucket, name, gcs::IfGenerationMatch(0),
                                                         with_marks(marks), gcs::AutoFinalizeDisabled());
    content.read([&](std::string_view piece) { stream.write(piece.data(), std::ssize(piece)); });
    if (stream.good()) stream.Close();
    if (!stream.last_status().ok()) return own(stream.last_status(), name, marks);
    return own(stream.metadata(), name, marks);
  }

  std::optional<ObjectInfo> join(const std::string& name, std::span<const std::string> parts,
                                 ObjectMarks marks) override {
    marks[write_mark] = random_id();
    std::vector<gcs::ComposeSourceObject> sources;
    for (const std::string& part : parts) sources.push_back({part, {}, {}});
    const auto object =
        client().ComposeObject(address_.bucket, sources, name, gcs::IfGenerationMatch(0), with_marks(marks));
    if (object.status().code() == StatusCode::kNotFound)
      fatal("output_changed",
            fmt::format("a committed part of {} has been removed ({})", url_of(name), said_in(object.status())));
    return own(object, name, marks);
  }

  void put_up(const std::string& name, const ObjectMarks& marks) override {
    const auto object = client().InsertObject(address_.bucket, name, std::string(), with_marks(marks));
    if (!object) fail(object.status(), name);
  }

  void remove(const std::string& name) override {
    const cloud::Status status = client().DeleteObject(address_.bucket, name);
    if (!status.ok() && status.code() != StatusCode::kNotFound) fail(status, name);
  }

 private:
  gcs::Client client() const { return client_for(address_.emulator); }

  std::optional<ObjectInfo> own(const cloud::StatusOr<gcs::ObjectMetadata>& written, const std::string& name,
                                const ObjectMarks& marks) {
    if (written) return info_of(*written);
    if (written.status().code() != StatusCode::kFailedPrecondition) fail(written.status(), name);
    const std::optional<ObjectInfo> found = find(name);
    if (!found) fatal(setback_error, fmt::format("{} could not be made ({})", url_of(name), said_in(written.status())));
    return found->mark(write_mark) == marks.at(write_mark) ? found : std::nullopt;
  }

  [[noreturn]] void fail(const cloud::Status& status, const std::string& name) const {
    const std::string said = said_in(status);
    // The message names no object, so that an outage is reported once.
    if (may_pass(status)) fatal(setback_error, fmt::format("cannot reach {} ({})", url_of(""), said));
    switch (status.code()) {
      case StatusCode::kNotFound:
        fatal("not_found",
              fmt::format("the bucket {} does not exist: create it, or correct its name ({})", url_of(""), said));
      case StatusCode::kPermissionDenied:
        fatal("permission_denied",
              fmt::format("this account may not use {}: grant it {} on the bucket ({})", url_of(name), role_, said));
      case StatusCode::kUnauthenticated:
        fatal("no_credentials",
              fmt::format("the credentials were refused for {}: {} ({})", url_of(name), how_to_log_in, said));
      default: fatal("refused", fmt::format("a call about {} was refused ({})", url_of(name), said));
    }
  }

  Address address_;
  std::string role_;
};

}  // namespace

std::shared_ptr<ObjectStore> open_bucket(const Address& address, std::string role) {
  return std::make_shared<Bucket>(address, std::move(role));
}

}  // namespace bycatch::gcp::storage
