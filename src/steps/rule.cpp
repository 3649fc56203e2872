#include "steps/rule.hpp"

#include "core/text.hpp"
#include "json/value_type.hpp"
#include "steps/field_path.hpp"

namespace bycatch::steps {
namespace {

std::unexpected<Error> located(Error&& error, const Rule& rule) {
  if (!rule.label.empty()) {
    error.message.insert(0, rule.label + ": ");
    if (!error.pattern.empty()) error.pattern.insert(0, rule.label + ": ");
  }
  error.trace = rule.trace;
  return std::unexpected(std::move(error));
}

/// Errs towards yes. The id takes two hashes of the record, which a rule that reads `meta.position` need not pay for.
bool may_use_id(std::string_view expression) {
  constexpr std::string_view name = "meta";
  for (std::size_t at = 0; (at = expression.find(name, at)) != std::string_view::npos;) {
    const std::string_view rest = expression.substr(at += name.size());
    if (rest.size() < 2 || rest[0] != '.' || !is_letter(rest[1]) || rest.starts_with(".id") || rest.contains('('))
      return true;
  }
  return false;
}

}  // namespace

Rule Rule::compile(const Setting& expression, std::string label, Workshop& workshop) {
  const cel::CompileOptions options{rule_variables()};
  auto program = cel::Program::compile(expression.is_set() ? expression.text : "null", options);
  if (!program) {
    const cel::CompileError& error = program.error();
    if (expression.is_secret) {
      workshop.problems.add(expression.place, "with its value from the environment, this is not a valid rule");
    } else {
      workshop.problems.add_inside(expression, error.offset, error.length, printable(error.message));
    }
    program = cel::Program::compile("null", options);
  }
  return {*program, std::move(label), workshop.trace_of(expression.place), program->uses("meta"),
          may_use_id(expression.text)};
}

void RuleRunner::begin(Batch& batch) {
  batch_ = &batch;
  variables_[2] = cel::Value::timestamp(Instant::of(batch.now()));
}

void RuleRunner::bind(const Rule& rule, const Item& item) {
  variables_[0] = cel::Value::of(json::value_of(item), parser_, batch_->arena());
  if (rule.uses_meta) variables_[1] = cel::Value::of(meta_of(item, rule.uses_id), parser_, batch_->arena());
}

const json::Value& RuleRunner::meta_of(const Item& item, bool with_id) {
  using json::Value;
  Arena& arena = batch_->arena();
  const auto text = [&](const std::optional<std::string>& bytes) {
    return bytes ? Value::string(arena.copy(to_text(*bytes)), arena) : Value();
  };
  const auto number = [&](std::int64_t value) { return Value::number(arena.copy(std::to_string(value))); };
  const Record& record = batch_->record_of(item);
  const Envelope* const envelope = record.extras != nullptr ? record.extras->envelope.get() : nullptr;

  ObjectEditor headers(Value::object({}), envelope != nullptr ? envelope->headers.size() : 0, arena);
  for (const Header& header : envelope != nullptr ? std::span(envelope->headers) : std::span<const Header>()) {
    headers.set(json::Key(arena.copy(to_text(header.name))), text(header.value));
  }
  ObjectEditor meta(Value::object({}), 6, arena);
  meta.set(json::Key::plain("source"), text(batch_->stream().topic));
  meta.set(json::Key::plain("position"), number(record.position));
  meta.set(json::Key::plain("key"), envelope != nullptr ? text(envelope->key) : Value());
  meta.set(json::Key::plain("headers"), headers.value());
  meta.set(json::Key::plain("attempt"), number(batch_->attempt_of(item)));
  if (with_id) meta.set(json::Key::plain("id"), Value::quoted(arena.copy(batch_->id_of(item))));
  return *batch_->make<Value>(meta.value());
}

Result<bool> RuleRunner::test(const Rule& rule, const Item& item) {
  bind(rule, item);
  Result<bool> truth = evaluator_.test(rule.program, variables_, batch_->arena());
  if (!truth) return located(std::move(truth.error()), rule);
  return *truth;
}

Result<std::optional<json::Value>> RuleRunner::evaluate(const Rule& rule, const Item& item) {
  bind(rule, item);
  Result<cel::Value> value = evaluator_.evaluate(rule.program, variables_, batch_->arena());
  if (!value) return located(std::move(value.error()), rule);
  if (value->is_empty_optional()) return std::nullopt;
  Result<json::Value> converted = evaluator_.to_json(*value, batch_->arena());
  if (!converted) return located(std::move(converted.error()), rule);
  return *converted;
}

}  // namespace bycatch::steps
