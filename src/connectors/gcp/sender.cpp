#include "connectors/gcp/sender.hpp"

#include "core/halving.hpp"
#include "core/text.hpp"
#include "json/value_type.hpp"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <map>

namespace bycatch::gcp {
namespace {

/// The least that a batch holds, however slow the service is.
constexpr unsigned least_batch = 256;

class Sender final : public StepWorker {
 public:
  explicit Sender(std::unique_ptr<Courier> courier) : courier_(std::move(courier)) {}
  ~Sender() override { stop_.request_stop(); }

  void process(Batch& batch) override {
    if (*batch.input_type().id != typeid(json::Value))
      fatal(usage_error, "a Google Cloud sink takes only JSON records");
    const Batch::Patience patience = batch.patience();
    batch.for_each([&](Item& item) {
      if (patience == Batch::Patience::none) return batch.defer(item, {});
      Result<Parcel> parcel = courier_->pack(json::value_of(item), batch, item);
      if (!parcel) return batch.fail(item, std::move(parcel.error()));
      rows_.push_back({&item, std::move(*parcel)});
    });
  }

  bool poll(Batch& batch) override {
    if (rows_.empty()) return false;
    if (lanes_.empty()) start_sending();
    if (batch.patience() == Batch::Patience::none) stop_.request_stop();
    for (std::future<void>& lane : lanes_) {
      if (lane.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) return true;
    }
    for (std::future<void>& lane : std::exchange(lanes_, {})) lane.get();
    for (Row& row : std::exchange(rows_, {})) {
      if (row.is_unnamed) row.verdict.value().error().category = category_of(row.verdict.value().error());
      if (!row.verdict) {
        batch.defer(*row.item, {});
      } else {
        *row.verdict ? batch.pass(*row.item) : batch.fail(*row.item, std::move(row.verdict->error()));
      }
    }
    return false;
  }

 private:
  struct Row {
    Item* item = nullptr;
    Parcel parcel;
    std::optional<Result<>> verdict{};  ///< Empty if it is left for later.
    bool is_unnamed = false;            ///< The service refused a request, and did not name this record.
  };
  using Request = std::vector<Row*>;

  void start_sending() {
    const Courier::Capacity capacity = courier_->capacity();
    requests_.clear();
    struct Open {
      std::size_t request = 0;
      std::size_t bytes = 0;
    };
    std::map<std::string_view, Open> open;
    for (Row& row : rows_) {
      constexpr std::size_t framing = 8;
      const std::size_t bytes = row.parcel.bytes.size() + framing;
      auto [entry, is_new] = open.try_emplace(row.parcel.group);
      Open& last = entry->second;
      if (is_new || requests_[last.request].size() == capacity.parcels || last.bytes + bytes > capacity.bytes) {
        last = {requests_.size()};
        requests_.emplace_back();
      }
      requests_[last.request].push_back(&row);
      last.bytes += bytes;
    }
    stop_ = {};
    next_request_ = 0;
    has_written_ = false;
    while (lanes_.size() < std::min(capacity.requests_at_once, requests_.size())) {
      lanes_.push_back(std::async(std::launch::async, [this] {
        for (std::size_t next = next_request_++; next < requests_.size(); next = next_request_++) {
          if (!deliver(requests_[next])) next_request_ = requests_.size();
        }
      }));
    }
  }

  /// Returns whether the service is worth another request.
  bool deliver(const Request& request) {
    for (Halving halving(request.size()); !halving.is_done();) {
      Request part;
      for (const std::size_t index : halving.part()) {
        if (!request[index]->verdict) part.push_back(request[index]);
      }
      std::vector<const Parcel*> parcels;
      for (const Row* const row : part) parcels.push_back(&row->parcel);
      std::optional<Refusal> refusal = part.empty() ? std::nullopt : courier_->send(parcels, stop_.get_token());
      if (!refusal) {
        for (Row* const row : part) row->verdict = Result<>();
        has_written_ = has_written_ || !part.empty();
        halving.note_written();
      } else if (stop_.stop_requested()) {
        return false;
      } else if (!refusal->culprits.empty()) {
        for (auto& [index, error] : refusal->culprits) part.at(index)->verdict = std::unexpected(std::move(error));
      } else if (halving.note_refused(category_of(refusal->error))) {
        for (Row* const row : part) row->verdict = std::unexpected(refusal->error);
        part.front()->is_unnamed = true;
      }
      if (halving.is_hopeless()) return false;
    }
    return true;
  }

  /// A refusal that names no record may be meant for every request. It is a record's fault only once another record of
  /// its batch has been taken; until then it is retried, and many of them open the breaker.
  Category category_of(const Error& unnamed) const {
    return unnamed.category == Category::validation && !has_written_ ? Category::retryable : unnamed.category;
  }

  std::unique_ptr<Courier> courier_;
  std::vector<Row> rows_;
  std::vector<Request> requests_;
  std::atomic<std::size_t> next_request_ = 0;
  std::atomic<bool> has_written_ = false;
  std::stop_source stop_;
  std::vector<std::future<void>> lanes_;  ///< Last, since their threads use all of the above.
};

}  // namespace

Step sending_step(std::function<std::unique_ptr<Courier>()> make_courier) {
  return {.make_worker = [make = std::move(make_courier)] { return std::make_unique<Sender>(make()); },
          .concurrency = least_batch,
          .reaches_outside = true};
}

Error write_error(const grpc::Status& status, const Resource& resource) {
  const grpc::StatusCode code = status.error_code();
  if (code != grpc::INVALID_ARGUMENT && !may_pass(status)) return error_of(status, resource);
  // These two can come of one record, which must not then pass for an outage.
  const bool may_be_a_record = code == grpc::INTERNAL || code == grpc::UNKNOWN;
  const std::string pattern = fmt::format("{} from {}", name_of(code), resource.name);
  return {.category = code == grpc::INVALID_ARGUMENT ? Category::validation
                      : may_be_a_record              ? Category::retryable
                                                     : Category::outage,
          .type = to_lower(name_of(code)),
          .message = fmt::format("{}: {}", pattern, status.error_message()),
          .pattern = pattern,
          .reason = "rejected"};
}

std::unexpected<Error> unfit(std::string type, std::string message) {
  std::string pattern = message;
  return std::unexpected(
      Error{Category::validation, std::move(type), std::move(message), std::move(pattern), "rejected"});
}

}  // namespace bycatch::gcp
