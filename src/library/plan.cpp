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

void call(const std::function<void()>& hook) {
  if (hook) hook();
}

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

Plan::Plan(const ValueType& type, Elements elements, MakeWorker decoder)
    : parts_(new Parts{&type, std::move(elements)}) {
  parts_->add_step({"decode", &type, std::move(decoder)});
}

Plan::Plan(const ValueType& type, std::shared_ptr<Source> source, MakeWorker decoder)
    : Plan(type, Elements(), std::move(decoder)) {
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

Plan Plan::with_step(std::string name, const ValueType* output, MakeWorker make_worker, const RetryOverride& retry,
                     Traits traits) const {
  Plan next(*this);
  // `decode` is a likely name for a user's own step, so the built-in one gives way.
  if (Step& first = next.parts_->chain.steps.front(); name == first.name)
    first.name = unused_step_name(parts_->chain, "source");
  next.parts_->add_step({std::move(name), output, std::move(make_worker), retry, {}, {}, traits.splits});
  next.parts_->needs_one_thread |= !traits.is_copyable;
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

Plan Plan::with_tag(TaggedOutput tag) const {
  check_name(parts_->chain, tag.name);
  Plan next(*this);
  next.parts_->chain.outputs.push_back(tag.name);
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

void* Gathered::find_tagged(const std::string& name, const std::type_info& type) const {
  const auto found = tagged_.find(name);
  if (found == tagged_.end() || *found->second.first != type)
    fatal(usage_error, "the composer declares no tag `" + name + "` of this type");
  return found->second.second.get();
}

HookedWorker::HookedWorker(std::shared_ptr<const StepOptions> options) : options_(std::move(options)) {}
HookedWorker::~HookedWorker() = default;
void HookedWorker::setup() { call(options_->setup); }
void HookedWorker::start_bundle() { call(options_->start_bundle); }
void HookedWorker::finish_bundle() { call(options_->finish_bundle); }
void HookedWorker::teardown() { call(options_->teardown); }

std::shared_ptr<const StepOptions> share(StepOptions&& options) {
  return std::make_shared<StepOptions>(std::move(options));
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
