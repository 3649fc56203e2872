#pragma once

#include "connectors/http/message.hpp"
#include "connectors/http/text_template.hpp"

namespace bycatch::http {

/// A body as the pipeline file gives it: a rule, or a map of names to more of the same.
class BodyTemplate {
 public:
  BodyTemplate(const Setting& setting, Workshop& workshop);
  /// Nothing for an empty optional, which leaves a member out.
  Result<std::optional<json::Value>> fill(steps::RuleRunner& rules, const Item& item, Arena& arena) const;

 private:
  std::string name_;
  std::optional<steps::Rule> rule_;
  std::vector<BodyTemplate> members_;
};

/// How a record becomes a request.
struct RequestTemplate {
  std::string method;
  TextTemplate url;
  std::vector<std::string> fixed_headers{};
  std::vector<std::pair<std::string, TextTemplate>> varying_headers{};
  bool has_body = false;
  std::optional<BodyTemplate> body{};  ///< Left out, it is the record.
  bool adds_key = true;

  bool has_rules() const { return !url.is_constant() || !varying_headers.empty() || body; }
  /// All but the body.
  Result<Request> head_for(steps::RuleRunner& rules, const Item& item, Arena& arena) const;
  Result<std::string> body_for(steps::RuleRunner& rules, const Item& item, Arena& arena) const;
};

}  // namespace bycatch::http
