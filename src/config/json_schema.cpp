#include "config/registry.hpp"
#include "json/texts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace bycatch::config {
namespace {

using Type = Option::Type;

class SchemaWriter {
 public:
  std::string write(const Registry& registry) {
    const Option step = step_option(registry.steps);
    const Option file = file_option(registry);
    const std::string body = constraints_of(file, "", &step);
    std::vector<std::string> definitions;
    // Writing one definition may add another.
    for (std::size_t index = 0; index < elements_.size(); ++index) {
      definitions.push_back(fmt::format("\n  \"element{}\": {}", index, schema_of(*elements_[index], "  ")));
    }
    return fmt::format(
        "{{\"$schema\": \"http://json-schema.org/draft-07/schema#\", \"title\": \"Bycatch pipeline\", {}, "
        "\"definitions\": {{{}}}}}\n",
        body, fmt::join(definitions, ","));
  }

 private:
  std::string schema_of(const Option& option, const std::string& indent, const Option* element = nullptr) {
    std::vector<std::string> parts;
    if (!option.doc.empty()) parts.push_back("\"description\": " + json::string_text(option.doc));
    if (!option.fallback.empty()) parts.push_back("\"default\": " + json::string_text(option.fallback));
    if (element != nullptr) {
      parts.push_back(R"("type": ["array", "null"], "items": )" + schema_of(*element, indent));
    } else if (option.type != Type::any) {
      parts.push_back(constraints_of(option, indent));
    }
    return fmt::format("{{{}}}", fmt::join(parts, ", "));
  }

  // Any scalar may also be a string, since it may be `${NAME}`.
  std::string constraints_of(const Option& option, const std::string& indent, const Option* step = nullptr) {
    if (!option.choices.empty()) {
      std::vector<std::string> choices(option.choices.size());
      std::ranges::transform(option.choices, choices.begin(), json::string_text);
      return fmt::format(R"("anyOf": [{{"enum": [{}]}}, {{"type": "string", "pattern": "\\$\\{{"}}])",
                         fmt::join(choices, ", "));
    }
    switch (option.type) {
      case Type::object: return object_constraints(option, indent, step);
      case Type::list:
        return R"("type": ["array", "string", "number", "null"], "items": )" + reference_to(option.element);
      case Type::map: return R"("type": ["object", "null"], "additionalProperties": )" + reference_to(option.element);
      case Type::integer: return fmt::format(R"("type": ["integer", "string"], "minimum": {})", option.lowest);
      case Type::boolean:
      case Type::share_or_off: return R"("type": ["boolean", "string"])";
      case Type::duration: return R"("type": "string")";
      default: return R"("type": ["string", "number", "boolean"])";
    }
  }

  std::string object_constraints(const Option& option, const std::string& indent, const Option* step) {
    std::vector<std::string> properties;
    std::vector<std::string> required;
    for (const Option& key : option.keys) {
      properties.push_back(fmt::format("\n{}  {}: {}", indent, json::string_text(key.name),
                                       schema_of(key, indent + "  ", key.name == "steps" ? step : nullptr)));
      if (key.required) required.push_back(json::string_text(key.name));
    }
    return fmt::format(
        R"("type": ["object", "null"{}], "additionalProperties": false, "required": [{}], "properties": {{{}}})",
        option.shorthand.empty() ? "" : R"(, "string")", fmt::join(required, ", "), fmt::join(properties, ","));
  }

  std::string reference_to(const std::function<const Option&()>& element) {
    if (!element) return "{}";
    if (!std::ranges::contains(elements_, &element())) elements_.push_back(&element());
    return fmt::format(R"({{"$ref": "#/definitions/element{}"}})",
                       std::ranges::find(elements_, &element()) - elements_.begin());
  }

  std::vector<const Option*> elements_;
};

}  // namespace

std::string json_schema(const Registry& registry) { return SchemaWriter().write(registry); }

}  // namespace bycatch::config
