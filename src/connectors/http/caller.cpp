#include "connectors/http/caller.hpp"

#include "connectors/http/client.hpp"
#include "core/text.hpp"
#include "json/value_type.hpp"
#include "steps/decode.hpp"

#include <fmt/format.h>

namespace bycatch::http {
namespace {

using Patience = Batch::Patience;

constexpr Duration straggler_delay = std::chrono::milliseconds(250);

class SharedClient {
 public:
  std::shared_ptr<Client> get(const std::shared_ptr<const Service>& service) {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Client> client = client_.lock();
    if (!client) client_ = client = std::make_shared<Client>(service);
    return client;
  }

 private:
  std::mutex mutex_;
  std::weak_ptr<Client> client_;
};

class Caller final : public StepWorker {
 public:
  Caller(std::shared_ptr<const Recipe> recipe, std::shared_ptr<SharedClient> shared)
      : recipe_(std::move(recipe)), shared_(std::move(shared)), rules_(recipe_->limits) {}
  ~Caller() override { Caller::teardown(); }

  void setup() override { client_ = shared_->get(recipe_->service); }
  void teardown() override {
    if (client_) client_->abandon(mailbox_);
    client_.reset();
  }
  bool is_waiting_for(const std::string& key) override { return client_->is_under_way(key); }

  void process(Batch& batch) override {
    rules_.begin(batch);
    patience_ = batch.patience();
    batch.for_each([&](Item& item) { take(batch, item); });
  }

  // Submitting is left to this, since `process` is not called again if the last item throws.
  bool poll(Batch& batch) override {
    close_batch();
    if (!calls_.empty()) client_->submit(calls_, mailbox_, patience_);
    const Client::Mail mail = client_->collect(mailbox_, batch.patience());
    for (const std::shared_ptr<Call>& call : mail.finished) {
      for (Call::Row& row : call->rows) {
        row.answer ? settle(batch, *row.item, std::move(*row.answer)) : batch.defer(*row.item, {});
      }
    }
    for (Item* const item : mail.left_running) batch.defer(*item, straggler_delay);
    return !mail.is_last;
  }

 private:
  void take(Batch& batch, Item& item) {
    if (recipe_->into && !json::value_of(item).is(json::Kind::object))
      return batch.fail(item, json::not_an_object(json::value_of(item), recipe_->service->trace));
    Call::Row row{&item, batch.key_of(item), batch.attempt_of(item) == 1};
    if (patience_ != Patience::endless && client_->is_under_way(row.key)) return batch.defer(item, straggler_delay);
    if (std::optional<Answer> answer = client_->claim(row.key)) return settle(batch, item, std::move(*answer));
    if (patience_ == Patience::send_no_more || patience_ == Patience::none) return batch.defer(item, {});
    if (Result<> added = add_call(batch, std::move(row)); !added) batch.fail(item, std::move(added.error()));
  }

  Result<> add_call(Batch& batch, Call::Row row) {
    const RequestTemplate& form = recipe_->request;
    // Rules get a stand-in for a value of the C++ library, which is parsed only if it must be JSON.
    Item seen = *row.item;
    std::optional<std::string> body;
    if (const ValueType& type = batch.input_type(); *type.id != typeid(json::Value)) {
      if (type.encode == nullptr) fatal(usage_error, "an HTTP sink needs values that have a bycatch::Codec");
      body = type.encode(seen.value);
      if (form.has_rules() || recipe_->batch > 0) {
        const auto value = rules_.parser().parse(batch.arena().copy(*body), batch.arena());
        if (!value) return std::unexpected(steps::error_of(value.error(), recipe_->limits));
        seen.value = batch.make<json::Value>(*value);
      }
    }
    if (form.has_body && (!body || form.body)) {
      Result<std::string> text = form.body_for(rules_, seen, batch.arena());
      if (!text) return std::unexpected(std::move(text.error()));
      body = std::move(*text);
    }
    if (recipe_->batch > 0) {
      row.json = std::move(body.value());
      add_to_batch(std::move(row));
      return {};
    }
    Result<Request> request = form.head_for(rules_, seen, batch.arena());
    if (!request) return std::unexpected(std::move(request.error()));
    if (form.has_body) request->body = std::move(body);
    calls_.push_back(Call::single(std::move(*request), std::move(row), form.adds_key));
    return {};
  }

  /// A record that has failed before did so alone, and goes alone again: with the same key, and harming no other.
  void add_to_batch(Call::Row row) {
    if (!row.is_first_attempt) return calls_.push_back(batch_call({std::move(row)}));
    open_batch_.push_back(std::move(row));
    if (open_batch_.size() == recipe_->batch) close_batch();
  }

  void close_batch() {
    if (!open_batch_.empty()) calls_.push_back(batch_call(std::exchange(open_batch_, {})));
  }

  std::shared_ptr<Call> batch_call(std::vector<Call::Row> rows) const {
    const RequestTemplate& form = recipe_->request;
    return Call::batch({form.method, form.url.sample({}), form.fixed_headers}, std::move(rows), form.adds_key);
  }

  void settle(Batch& batch, Item& item, Answer answer) {
    if (!answer) return batch.fail(item, std::move(answer.error()));
    if (!recipe_->into) return batch.pass(item);
    Result<json::Value> reply = value_of_reply(*answer, batch.arena());
    if (!reply) return batch.fail(item, std::move(reply.error()));
    steps::ObjectEditor record(json::value_of(item), 1, batch.arena());
    Result<> placed = recipe_->into->set(record, *reply, batch.arena());
    placed ? json::replace(batch, item, record.value()) : batch.fail(item, std::move(placed.error()));
  }

  Result<json::Value> value_of_reply(std::string_view body, Arena& arena) {
    if (recipe_->reply_is_text) return json::Value::string(arena.copy(to_text(body)), arena);
    if (trim(body).empty()) return json::Value();
    if (const auto value = rules_.parser().parse(arena.copy(body), arena)) return *value;
    // Retryable, so that a proxy that answers all with a page of its own counts as an outage.
    const Service& service = *recipe_->service;
    Error error = error_with_body(Category::retryable, "bad_reply",
                                  fmt::format("the reply of {} is not JSON", service.peer.name), body, service.secrets);
    error.trace = service.trace;
    return std::unexpected(std::move(error));
  }

  const std::shared_ptr<const Recipe> recipe_;
  const std::shared_ptr<SharedClient> shared_;
  steps::RuleRunner rules_;
  Client::Mailbox mailbox_;
  std::shared_ptr<Client> client_;
  Patience patience_ = Patience::usual;
  std::vector<Call::Row> open_batch_;
  std::vector<std::shared_ptr<Call>> calls_;
};

}  // namespace

Step calling_step(Recipe recipe) {
  const auto fixed = std::make_shared<const Recipe>(std::move(recipe));
  const Service& service = *fixed->service;
  return {.make_worker =
              [fixed, shared = std::make_shared<SharedClient>()] { return std::make_unique<Caller>(fixed, shared); },
          .retry = service.retry,
          .errors = service.errors,
          .concurrency = service.concurrency * std::max(static_cast<unsigned>(fixed->batch), 1U),
          .reaches_outside = true};
}

}  // namespace bycatch::http
