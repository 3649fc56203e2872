#include "steps/rule_steps.hpp"

#include "core/text.hpp"
#include "json/value_type.hpp"
#include "steps/errors.hpp"
#include "steps/field_path.hpp"

#include <fmt/format.h>

namespace bycatch::steps {
namespace {

using enum Option::Type;

/// A step that changes a copy of each record's members. `edit(editor, item, rules, arena)` returns `Result<>`.
template <class Edit>
Step editing_step(Workshop& workshop, Place place, std::size_t room, const Edit& edit) {
  return rule_step(workshop.limits, [=, trace = workshop.trace_of(place)](Batch& batch, Item& item, RuleRunner& rules) {
    const json::Value& record = json::value_of(item);
    if (!record.is(json::Kind::object)) return batch.fail(item, json::not_an_object(record, trace));
    ObjectEditor editor(record, room, batch.arena());
    Result<> edited = edit(editor, item, rules, batch.arena());
    edited ? json::replace(batch, item, editor.value()) : batch.fail(item, std::move(edited.error()));
  });
}

/// A step that passes a record where the condition holds, and otherwise calls `refuse(batch, item)`.
template <class Refuse>
Step condition_step(const Setting& condition, Workshop& workshop, const Refuse& refuse) {
  return rule_step(workshop.limits, [refuse, rule = Rule::compile(condition, "", workshop)](Batch& batch, Item& item,
                                                                                            RuleRunner& rules) {
    Result<bool> holds = rules.test(rule, item);
    if (!holds) return batch.fail(item, std::move(holds.error()));
    *holds ? batch.pass(item) : refuse(batch, item);
  });
}

Step make_set(const Setting& step, Workshop& workshop) {
  std::vector<std::pair<FieldPath, Rule>> fields;
  for (const Setting& field : step["set"].children) {
    if (field.kind == Setting::Kind::list || field.kind == Setting::Kind::map) {
      workshop.problems.add(field.place, "a rule is text", "put quotes around an expression that starts with [ or {");
    }
    fields.emplace_back(FieldPath(field.key),
                        Rule::compile(field.kind == Setting::Kind::scalar ? field : Setting(), field.key, workshop));
  }
  return editing_step(workshop, step["set"].key_place, fields.size(),
                      [fields](ObjectEditor& record, const Item& item, RuleRunner& rules, Arena& arena) -> Result<> {
                        for (const auto& [path, rule] : fields) {
                          auto value = rules.evaluate(rule, item);
                          if (!value) return std::unexpected(std::move(value.error()));
                          if (!*value) continue;
                          if (Result<> placed = path.set(record, **value, arena); !placed) return placed;
                        }
                        return {};
                      });
}

Step make_remove(const Setting& step, Workshop& workshop) {
  std::vector<FieldPath> paths;
  for (const Setting& name : step["remove"].children) paths.emplace_back(name.text);
  return editing_step(workshop, step["remove"].key_place, 0,
                      [paths](ObjectEditor& record, const Item&, RuleRunner& rules, Arena& arena) {
                        for (const FieldPath& path : paths) path.remove(record, rules.parser(), arena);
                        return Result<>();
                      });
}

Step make_check(const Setting& step, Workshop& workshop) {
  const Setting& condition = step["check"];
  std::string message =
      condition.is_secret ? "the check is false" : "this is false: " + std::string(trim(condition.text));
  if (step["message"].is_set()) message = step["message"].text;
  const Error error = value_free_error("check_failed", message, workshop.trace_of(condition.place));
  return condition_step(condition, workshop, [error](Batch& batch, Item& item) { batch.fail(item, Error(error)); });
}

Step make_split(const Setting& step, Workshop& workshop) {
  Step splitter = rule_step(workshop.limits, [rule = Rule::compile(step["split"], "", workshop)](
                                                 Batch& batch, Item& item, RuleRunner& rules) {
    auto result = rules.evaluate(rule, item);
    if (!result) return batch.fail(item, std::move(result.error()));
    const json::Value list = result->value_or(json::Value::array({}));
    if (!list.is(json::Kind::array)) {
      const std::string message = fmt::format("only a list can be split, not {}", name_of(list.kind()));
      return batch.fail(item, value_free_error("wrong_type", message, rule.trace));
    }
    for (const json::Value& element : rules.parser().elements(list, batch.arena())) {
      batch.emit(batch.make<json::Value>(element), json::value_type);
    }
    batch.split(item);
  });
  splitter.splits = true;
  splitter.revive_child = [](std::string_view bytes, Arena& arena) -> void* {
    thread_local json::Parser parser(json::highest_max_depth);
    const auto child = parser.parse(arena.copy(bytes), arena);
    if (!child) fatal("damaged_state", "the state is damaged: a pending record cannot be read");
    return std::construct_at(arena.allocate<json::Value>(), *child);
  };
  return splitter;
}

}  // namespace

StepComponent set_component() {
  return {{{.name = "set",
            .type = map,
            .doc = "Adds or replaces fields: a rule for each name. All see the record as it came.",
            .element = any_value}},
          make_set};
}

StepComponent remove_component() {
  return {
      {{.name = "remove", .type = list, .doc = "Removes these fields, where they are present.", .element = any_text}},
      make_remove};
}

StepComponent filter_component() {
  return {{{"filter", text, "Keeps the records for which this rule is true. The others count as filtered."}},
          [](const Setting& step, Workshop& workshop) {
            return condition_step(step["filter"], workshop, [](Batch& batch, Item& item) { batch.filter(item); });
          }};
}

StepComponent check_component() {
  return {{{"check", text, "A record for which this rule is false is a dead letter."},
           {"message", text, "Beside `check`: what that dead letter says."}},
          make_check};
}

StepComponent split_component() {
  return {{{"split", text, "Makes a record of each element of the list that this rule gives."}}, make_split};
}

Step route_step(std::vector<std::optional<Rule>> conditions, const Limits& limits, const std::string& trace) {
  return rule_step(limits, [conditions = std::move(conditions), trace](Batch& batch, Item& item, RuleRunner& rules) {
    for (std::size_t sink = 0; sink < conditions.size(); ++sink) {
      Result<bool> matches = conditions[sink] ? rules.test(*conditions[sink], item) : true;
      if (!matches) return batch.fail(item, std::move(matches.error()));
      if (*matches) return batch.route(item, sink);
    }
    batch.fail(item, value_free_error("no_matching_sink", "the record matches the `when` of no sink", trace));
  });
}

}  // namespace bycatch::steps
