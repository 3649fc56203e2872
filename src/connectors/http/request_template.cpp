#include "connectors/http/request_template.hpp"

#include "json/value_type.hpp"
#include "steps/field_path.hpp"

namespace bycatch::http {

BodyTemplate::BodyTemplate(const Setting& setting, Workshop& workshop) : name_(setting.key) {
  if (setting.kind == Setting::Kind::map) {
    for (const Setting& member : setting.children) members_.emplace_back(member, workshop);
    return;
  }
  if (setting.kind == Setting::Kind::list)
    workshop.problems.add(setting.place, "a rule is text", "put quotes around an expression that starts with [");
  rule_ = steps::Rule::compile(setting.kind == Setting::Kind::scalar ? setting : Setting(), name_, workshop);
}

Result<std::optional<json::Value>> BodyTemplate::fill(steps::RuleRunner& rules, const Item& item, Arena& arena) const {
  if (rule_) return rules.evaluate(*rule_, item);
  steps::ObjectEditor object(json::Value::object({}), members_.size(), arena);
  for (const BodyTemplate& member : members_) {
    auto value = member.fill(rules, item, arena);
    if (!value) return value;
    if (*value) object.set(json::Key(member.name_), **value);
  }
  return object.value();
}

Result<Request> RequestTemplate::head_for(steps::RuleRunner& rules, const Item& item, Arena& arena) const {
  Result<std::string> address = url.fill(rules, item, arena);
  if (!address) return std::unexpected(std::move(address.error()));
  Request request{method, std::move(*address), fixed_headers};
  for (const auto& [name, value] : varying_headers) {
    Result<std::string> text = value.fill(rules, item, arena);
    if (!text) return std::unexpected(std::move(text.error()));
    request.headers.push_back(header_line(name, *text));
  }
  return request;
}

Result<std::string> RequestTemplate::body_for(steps::RuleRunner& rules, const Item& item, Arena& arena) const {
  if (!body) return json::to_string(json::value_of(item));
  auto value = body->fill(rules, item, arena);
  if (!value) return std::unexpected(std::move(value.error()));
  return json::to_string(value->value_or(json::Value()));
}

}  // namespace bycatch::http
