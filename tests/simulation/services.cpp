#include "simulation/services.hpp"

#include <algorithm>
#include <utility>

namespace bycatch::simulation {
namespace {

using namespace std::chrono_literals;
using Call = Machine::Call;

class Broker final : public Source {
 public:
  explicit Broker(World& world) : world_(world), machine_(world.machine) {}

  void open(const Context& /*context*/, const Checkpoints& checkpoints) override {
    Machine::insist(machine_.call("open", "broker"));
    partitions_.clear();
    for (std::int64_t first = 0; first < world_.partitions; ++first) {
      const std::string name = "p" + std::to_string(first);
      const std::int64_t next = checkpoints.contains(name) ? std::stoll(checkpoints.at(name)) : first;
      if (next < world_.acknowledged[name]) {
        machine_.violate("lost: record " + std::to_string(next) + " was acknowledged before its outcome was durable");
      }
      partitions_.push_back({std::make_shared<Stream>(Stream{name, "topic"}), next});
    }
  }

  Status read(Chunk& chunk) override {
    Machine::insist(machine_.call("read", "broker"));
    const auto has_ended = [&](const Partition& partition) { return partition.next >= std::ssize(world_.inputs); };
    if (std::ranges::all_of(partitions_, has_ended)) return Status::end;
    Partition& partition = partitions_[machine_.dice.below(world_.partitions)];
    if (has_ended(partition)) return Status::more;
    chunk.set_stream(partition.stream);
    for (auto left = 1 + machine_.dice.below(12); left > 0 && !chunk.full() && !has_ended(partition); --left) {
      chunk.add(world_.inputs[partition.next].bytes, partition.next);
      partition.next += world_.partitions;
    }
    chunk.set_checkpoint(std::to_string(partition.next));
    machine_.scheduler.sleep(machine_.dice.up_to(20ms));
    return machine_.dice.one_in(5) ? Status::idle : Status::more;
  }

  /// The engine calls this before a commit.
  void sync() override {
    if (machine_.sabotage != Sabotage::early_acknowledgement) return;
    for (const Partition& partition : partitions_)
      acknowledge({{partition.stream->partition, std::to_string(partition.next)}});
  }

  void acknowledge(const Checkpoints& checkpoints) override {
    const Call call = machine_.call("acknowledge", "broker");
    for (const auto& [name, next] : checkpoints) {
      std::int64_t& acknowledged = world_.acknowledged[name];
      if (call != Call::is_too_late) acknowledged = std::max<std::int64_t>(acknowledged, std::stoll(next));
    }
    Machine::insist(call);
  }

 private:
  struct Partition {
    std::shared_ptr<const Stream> stream;
    std::int64_t next = 0;
  };

  World& world_;
  Machine& machine_;
  std::vector<Partition> partitions_;
};

struct PartRows final : Rows {
  Result<> add(void* value, const ValueType& /*type*/, bool /*may_move*/) override {
    parts.push_back(id_in(*static_cast<const json::Value*>(value)));
    return {};
  }
  void clear() override { parts.clear(); }

  std::vector<std::int64_t> parts;
};

std::optional<Error> refusal_of(World& world, std::int64_t part) {
  if (world.fate_of_part(part) == Fate::refused_by_sink) return invalid("it breaks a constraint").error();
  return world.passing_trouble(part / parts_per_record);
}

class DatabaseSink final : public Sink, Transaction {
 public:
  explicit DatabaseSink(World& world) : world_(world), machine_(world.machine) {}

  std::unique_ptr<Rows> make_rows() const override { return std::make_unique<PartRows>(); }
  void write(Rows& rows, std::vector<Rejection>& rejections) override {
    Machine::insist(machine_.call("write", "database"));
    const std::vector<std::int64_t>& parts = static_cast<PartRows&>(rows).parts;
    for (std::size_t row = 0; row < parts.size(); ++row) {
      std::optional<Error> refusal = refusal_of(world_, parts[row]);
      refusal ? rejections.push_back({row, std::move(*refusal)}) : staged_.push_back(parts[row]);
    }
  }
  void close() noexcept override { staged_.clear(); }
  Transaction* transaction() override { return this; }

 private:
  void commit(const EpochId& epoch) override {
    const Call call = machine_.call("commit", "database");
    if (call != Call::is_too_late) world_.commit_under_way = {epoch, std::exchange(staged_, {})};
    if (call == Call::succeeds) end_commit(/*lands=*/true);
    Machine::insist(call);
  }

  bool was_committed(const EpochId& epoch) override {
    const Call call = machine_.call("ask", "database");
    if (call != Call::is_too_late) end_commit(machine_.dice.one_in(2));
    Machine::insist(call);
    // As the real sinks do, it remembers only its last epoch.
    return world_.database.epoch.store == epoch.store && world_.database.epoch.number >= epoch.number;
  }

  void begin(const EpochId& /*last*/) override {
    // One that nobody asked about was not fenced.
    if (!machine_.is_dead()) end_commit(/*lands=*/true);
  }

  void end_commit(bool lands) {
    const std::optional<World::Commit> commit = std::exchange(world_.commit_under_way, {});
    if (!commit || !lands) return;
    world_.database.epoch = commit->epoch;
    world_.database.parts.insert(world_.database.parts.end(), commit->parts.begin(), commit->parts.end());
  }

  World& world_;
  Machine& machine_;
  std::vector<std::int64_t> staged_;
};

class ApiSink final : public Sink {
 public:
  explicit ApiSink(World& world) : world_(world) {}

  std::unique_ptr<Rows> make_rows() const override { return std::make_unique<PartRows>(); }
  void write(Rows& /*rows*/, std::vector<Rejection>& /*rejections*/) override {
    world_.machine.violate("a sink with a sender was given rows");
  }
  Step sender() const override {
    return step_of("api", [this](Batch& batch, Item& item) { send(batch, item); });
  }

 private:
  void send(Batch& batch, Item& item) const {
    Machine& machine = world_.machine;
    const std::int64_t part = id_in(json::value_of(item));
    if (batch.patience() >= Batch::Patience::send_no_more) return batch.defer(item, 0s);
    const Call call = machine.call("send", "api");
    if (machine.is_dead()) Machine::insist(call);
    if (std::optional<Error> refusal = refusal_of(world_, part)) return batch.fail(item, std::move(*refusal));
    world_.api_keys[part].insert(batch.key_of(item));
    const bool is_unlucky = world_.faults_go_on && machine.dice.one_in(10);
    if (is_unlucky && machine.dice.one_in(2)) return batch.defer(item, machine.dice.up_to(50ms));
    const bool loses_reply = is_unlucky || call == Call::fails;
    loses_reply ? batch.fail(item, world_.retryable_error(part / parts_per_record)) : batch.pass(item);
  }

  World& world_;
};

class FunctionWorker final : public StepWorker {
 public:
  explicit FunctionWorker(std::function<void(Batch&, Item&)> handle) : handle_(std::move(handle)) {}
  void process(Batch& batch) override {
    batch.for_each([&](Item& item) { handle_(batch, item); });
  }

 private:
  std::function<void(Batch&, Item&)> handle_;
};

}  // namespace

std::shared_ptr<Source> make_broker(World& world) { return std::make_shared<Broker>(world); }
std::shared_ptr<Sink> make_database(World& world) { return std::make_shared<DatabaseSink>(world); }
std::shared_ptr<Sink> make_api(World& world) { return std::make_shared<ApiSink>(world); }

std::int64_t id_in(const json::Value& value) { return std::stoll(std::string(value.find("id")->text())); }

Step step_of(std::string name, std::function<void(Batch&, Item&)> handle) {
  return {.name = std::move(name),
          .make_worker = [handle = std::move(handle)] { return std::make_unique<FunctionWorker>(handle); }};
}

}  // namespace bycatch::simulation
