#include "cel/access.hpp"

#include "cel/containers.hpp"
#include "cel/numbers.hpp"

namespace bycatch::cel::actions {
namespace {

[[gnu::cold]] Value no_fields(const Node& node, Context& context, const Value& target) {
  if (target.is_error()) return target;
  const std::string_view type = target.is(Kind::null) ? "null" : name_of(target.kind());
  return context.fail(errors::wrong_type, "cannot read " + node.name + ": expected a map, found " + std::string(type));
}

/// Once an optional is met, the rest of a chain of fields and indexes is optional too.
/// Returns false if there is nothing inside to go on with.
bool unwrap(Value& target, bool& is_optional) {
  if (!target.is(Kind::optional)) return true;
  is_optional = true;
  if (target.content() == nullptr) return false;
  target = *target.content();
  return true;
}

Value select_field(const Node& node, Context& context, bool is_optional) {
  Value target = node.part(0, context);
  if (!unwrap(target, is_optional)) return target;
  if (!target.is(Kind::map)) return no_fields(node, context, target);
  const MapView map(context, target);
  if (const auto at = map.find(node.constant)) return is_optional ? context.some(map.value(*at)) : map.value(*at);
  return is_optional ? Value::optional(nullptr) : context.fail(errors::missing_field, node.name + " is missing");
}

Value select_item(const Node& node, Context& context, bool is_optional) {
  Value target = node.part(0, context);
  if (target.is_error()) return target;
  const Value key = node.part(1, context);
  if (key.is_error()) return key;
  if (!unwrap(target, is_optional)) return target;
  const auto found = [&](const Value& item) { return is_optional ? context.some(item) : item; };

  if (target.is(Kind::map) && (key.is(Kind::string) || key.is_number() || key.is(Kind::boolean))) {
    const MapView map(context, target);
    if (const auto at = map.find(key)) return found(map.value(*at));
    if (is_optional) return Value::optional(nullptr);
    // A constant key is part of the rule, so the pattern may name it.
    if (node.parts[1]->is_constant && key.is(Kind::string)) {
      return context.fail(errors::missing_field, "no such key: \"" + std::string(key.text()) + '"');
    }
    return context.fail(errors::missing_field, "no such key", key);
  }
  if (target.is(Kind::list) && key.is_number()) {
    const auto at = whole_value(key);
    if (!at) return context.fail(errors::bad_value, "invalid list index", key);
    const ListView list(context, target);
    if (*at >= 0 && *at < list.size()) return found(list[static_cast<std::size_t>(*at)]);
    return is_optional ? Value::optional(nullptr) : context.fail(errors::bad_value, "list index out of range", key);
  }
  return context.mismatch("[]", {target, key});
}

/// A part of a list or map literal; nothing if it is to be left out.
std::optional<Value> literal_item(const Node& node, std::size_t at, Context& context) {
  const Value item = node.part(at, context);
  if (!node.is_optional_item[at]) return item;
  if (!item.is(Kind::optional)) return context.mismatch("?", {item});
  if (item.content() == nullptr) return std::nullopt;
  return *item.content();
}

}  // namespace

Value constant(const Node& node, Context& /*context*/) { return node.constant; }
Value variable(const Node& node, Context& context) { return context.variable(node.slot); }
Value local(const Node& node, Context& context) { return context.local(node.slot); }

Value select(const Node& node, Context& context) { return select_field(node, context, false); }
Value select_optional(const Node& node, Context& context) { return select_field(node, context, true); }
Value index(const Node& node, Context& context) { return select_item(node, context, false); }
Value index_optional(const Node& node, Context& context) { return select_item(node, context, true); }

Value select_path(const Node& node, Context& context) {
  // Wider objects take the general way, which counts its cost and can index them.
  constexpr std::size_t widest_object = 128;
  const json::Value* at = context.variable(node.slot).source();
  for (const json::Key& key : node.path) {
    if (at == nullptr || !at->is(json::Kind::object) || at->members().size() > widest_object) {
      return select(node, context);
    }
    at = at->find(key.name(), key.hash());
  }
  return at != nullptr ? context.read(*at) : select(node, context);
}

Value has(const Node& node, Context& context) {
  Value target = node.part(0, context);
  bool is_optional = false;
  if (!unwrap(target, is_optional)) return Value::boolean(false);
  if (!target.is(Kind::map)) return no_fields(node, context, target);
  return Value::boolean(MapView(context, target).find(node.constant).has_value());
}

Value list(const Node& node, Context& context) {
  auto* const items = context.allocate<Value>(node.parts.size());
  if (items == nullptr) return context.limit_error();
  std::size_t count = 0;
  for (std::size_t at = 0; at < node.parts.size(); ++at) {
    const auto item = literal_item(node, at, context);
    if (!item) continue;
    if (item->is_error()) return *item;
    items[count++] = *item;
  }
  return Value::list({items, count});
}

Value map(const Node& node, Context& context) {
  auto* const entries = context.allocate<Entry>(node.parts.size() / 2);
  if (entries == nullptr) return context.limit_error();
  std::size_t count = 0;
  for (std::size_t at = 0; at < node.parts.size(); at += 2) {
    const Value key = node.part(at, context);
    if (key.is_error()) return key;
    const auto value = literal_item(node, at + 1, context);
    if (!value) continue;
    if (value->is_error()) return *value;
    entries[count++] = {key, *value};
  }
  return make_map(context, {entries, count});
}

}  // namespace bycatch::cel::actions
