// Building a plan. Running one is in execution.cpp.

#include "library/parts.hpp"
#include "library/yaml_steps.hpp"
#include "runner/exceptions.hpp"

#include <bycatch/detail/workers.hpp>
#include <bycatch/error_handler.hpp>

#include <algorithm>
#include <sstream>

namespace bycatch::detail {
namespace {

void check_name(const Chain& chain, const std::string& name) {
  if (const auto problem = problem_with_step_name(chain, name)) fatal(usage_error, *problem);
}

class UserWorker final : public StepWorker {
 public:
  UserWorker(const UserStep& step, std::shared_ptr<void> object, std::shared_ptr<const StepOptions> options)
      : step_(step), object_(std::move(object)), options_(std::move(options)) {}

  void process(Batch& batch) override { step_.process(object_.get(), batch); }
  void setup() override { call(options_->setup, Hook::setup); }
  void start_bundle() override { call(options_->start_bundle, Hook::start_bundle); }
  void finish_bundle() override { call(options_->finish_bundle, Hook::finish_bundle); }
  void teardown() override { call(options_->teardown, Hook::teardown); }

 private:
  void call(const std::function<void()>& of_options, Hook hook) const {
    if (of_options) of_options();
    if (step_.hook != nullptr) step_.hook(object_.get(), hook);
  }

  UserStep step_;
  std::shared_ptr<void> object_;
  std::shared_ptr<const StepOptions> options_;
};

/// Calls the key function of `order_by`, and sends on the key or the element.
class KeyWorker final : public StepWorker {
 public:
  KeyWorker(Describe key, bool sends_key) : key_(std::move(key)), sends_key_(sends_key) {}
  void process(Batch& batch) override {
    batch.for_each([&](Item& item) {
      std::string key = key_(item.value);
      sends_key_ ? batch.replace(item, batch.make<std::string>(std::move(key))) : batch.pass(item);
    });
  }

 private:
  Describe key_;
  bool sends_key_;
};

class Decoder final : public StepWorker {
 public:
  explicit Decoder(Decode decode) : decode_(decode) {}
  void process(Batch& batch) override { decode_(batch); }

 private:
  Decode decode_;
};

}  // namespace

void Plan::Parts::add_step(Step step) {
  check_name(chain, step.name);
  step.describe_input = formatter;
  if (step.output != nullptr) {
    last_type = step.output;
    formatter = nullptr;
  }
  chain.steps.push_back(std::move(step));
}

Plan::Plan(const ValueType& type, const Elements& elements, Decode decode) : parts_(new Parts{&type, elements}) {
  if (elements.owner != nullptr) parts_->elements_owner.reset(elements.owner, elements.destroy_owner);
  if (elements.are_move_only) parts_->elements_spent = std::make_shared<std::atomic<bool>>();
  Step decoder{"decode", &type};
  if (decode != nullptr) decoder.make_worker = [decode] { return std::make_unique<Decoder>(decode); };
  parts_->add_step(std::move(decoder));
}

Plan::Plan(const ValueType& type, std::shared_ptr<Source> source, Decode decode) : Plan(type, Elements(), decode) {
  if (!source) fatal(usage_error, "the source is null");
  parts_->source = std::move(source);
}

Plan::Plan(const Plan& other) : parts_(std::make_unique<Parts>(*other.parts_)) {}
Plan::Plan(Plan&& other) noexcept = default;
Plan::~Plan() = default;

Plan& Plan::operator=(Plan other) noexcept {
  parts_.swap(other.parts_);
  return *this;
}

Plan Plan::with_step(std::string_view name, const UserStep& step, const StepOptions& options) const {
  const std::shared_ptr<void> object(step.object, step.destroy);
  const auto make_worker = [step, object, shared = std::make_shared<const StepOptions>(options)] {
    const auto own = step.copy != nullptr ? std::shared_ptr<void>(step.copy(object.get()), step.destroy) : object;
    return std::make_unique<UserWorker>(step, own, shared);
  };
  Plan next(*this);
  // `decode` is a likely name for a user's own step, so the built-in one gives way.
  if (Step& first = next.parts_->chain.steps.front(); name == first.name)
    first.name = unused_step_name(parts_->chain, "source");
  next.parts_->add_step({.name = std::string(name),
                         .output = step.output,
                         .make_worker = make_worker,
                         .retry = options.retry,
                         .splits = step.splits,
                         .reaches_outside = true});
  next.parts_->needs_one_thread |= step.copy == nullptr;
  return next;
}

Plan Plan::with_yaml_steps(const std::string& yaml, const Plugins* plugins) const {
  Plan next(*this);
  add_yaml_steps(*next.parts_, yaml, plugins);
  return next;
}

Plan Plan::with_formatter(Describe formatter) const {
  Plan next(*this);
  const auto replaces = [](const Step& step) { return step.output != nullptr; };
  if (std::ranges::count_if(parts_->chain.steps, replaces) == 1) next.parts_->origin_formatter = formatter;
  next.parts_->formatter = std::move(formatter);
  return next;
}

Plan Plan::with_order(const Describe& key, bool hold_after_dead) const {
  if (parts_->chain.steps.size() > 1) fatal(usage_error, "order_by() must come right after from()");
  Plan next(*this);
  const auto worker = [key](bool sends_key) { return [=] { return std::make_unique<KeyWorker>(key, sends_key); }; };
  next.parts_->chain.order = {{"key", &value_type<std::string>, worker(true)}, hold_after_dead};
  next.parts_->add_step({"order_by", nullptr, worker(false)});
  return next;
}

Plan Plan::with_tag(TaggedOutput tag) const {
  check_name(parts_->chain, tag.name);
  Plan next(*this);
  next.parts_->chain.outputs.push_back({tag.name});
  next.parts_->tags.push_back(std::move(tag));
  return next;
}

Plan Plan::with_rule(ErrorRule rule) const {
  Plan next(*this);
  next.parts_->rules.push_back(rule);
  return next;
}

Plan Plan::with_handler(ErrorHandler& handler) const {
  handler.add({});
  Plan next(*this);
  std::erase(next.parts_->handlers, &handler);
  next.parts_->handlers.push_back(&handler);
  return next;
}

Gathered::Gathered() = default;
Gathered::Gathered(const Gathered& other) = default;
Gathered::Gathered(Gathered&& other) noexcept = default;
Gathered& Gathered::operator=(const Gathered& other) = default;
Gathered& Gathered::operator=(Gathered&& other) noexcept = default;
Gathered::~Gathered() = default;

void* Gathered::find_tagged(const std::string& name, const std::type_info& type) const {
  const auto found = tagged_.find(name);
  if (found == tagged_.end() || *found->second.first != type)
    fatal(usage_error, "the composer declares no tag `" + name + "` of this type");
  return found->second.second.get();
}

Error error_of_code(const std::error_code& code) { return {category_of(code), "std::error_code", code.message()}; }

std::string type_name(const std::type_info& type) { return demangle(type.name()); }

std::string streamed(void (*write)(std::ostream&, const void*), const void* value) {
  std::ostringstream text;
  write(text, value);
  return std::move(text).str();
}

void throw_undecodable(std::string message) {
  throw Exception(
      {.category = Category::poison, .type = "undecodable", .message = std::move(message), .reason = "undecodable"});
}

}  // namespace bycatch::detail
