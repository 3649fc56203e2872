#pragma once

// What the Pub/Sub and BigQuery sinks share: each worker packs a batch, and sends it while it stays open to a stop.

#include "connectors/gcp/channel.hpp"
#include "json/value.hpp"

#include <bycatch/step.hpp>

#include <stop_token>

namespace bycatch::gcp {

/// One record, in the service's own form.
struct Parcel {
  std::string bytes;
  std::string group{};  ///< Only parcels of one group can share a request.
};

/// Why a request was not taken. Nothing of it is known to be written.
struct Refusal {
  Error error;
  /// The parcels that the service named, by their index in the request. The others are then sent again.
  std::vector<std::pair<std::size_t, Error>> culprits{};
};

/// One worker's link to a service.
class Courier {
 public:
  struct Capacity {
    std::size_t parcels = 0;
    std::size_t bytes = 0;
    std::size_t requests_at_once = 1;  ///< Above 1, `send` is called from several threads.
  };

  virtual ~Courier() = default;
  virtual Capacity capacity() const = 0;
  virtual Result<Parcel> pack(const json::Value& record, Batch& batch, const Item& item) = 0;
  /// Returns soon after a stop is requested.
  virtual std::optional<Refusal> send(std::span<const Parcel* const> parcels, const std::stop_token& stop) = 0;
};

Step sending_step(std::function<std::unique_ptr<Courier>()> make_courier);

/// What a failed write means for its records.
Error write_error(const grpc::Status& status, const Resource& resource);
/// A validation error whose message holds no value of the record.
std::unexpected<Error> unfit(std::string type, std::string message);

}  // namespace bycatch::gcp
