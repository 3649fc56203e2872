#include "steps/field_path.hpp"

#include "steps/errors.hpp"

#include <fmt/format.h>

#include <ranges>

namespace bycatch::steps {
namespace {

using json::Key;
using json::Kind;
using json::Value;

bool set_inside(ObjectEditor& object, std::span<const Key> path, const Value& value, Arena& arena) {
  if (path.size() == 1) {
    object.set(path[0], value);
    return true;
  }
  const json::Member* const member = object.find(path[0]);
  const bool is_absent = member == nullptr || member->value.is(Kind::null);
  if (!is_absent && !member->value.is(Kind::object)) return false;
  ObjectEditor inner(is_absent ? Value::object({}) : member->value, 1, arena);
  if (!set_inside(inner, path.subspan(1), value, arena)) return false;
  object.set(path[0], inner.value());
  return true;
}

void remove_inside(ObjectEditor& object, std::span<const Key> path, json::Parser& parser, Arena& arena);

/// In a list it goes into each element, or else `items.card` would leave every card in place.
Value without(const Value& value, std::span<const Key> path, json::Parser& parser, Arena& arena) {
  if (value.is(Kind::object)) {
    ObjectEditor inner(value, 0, arena);
    remove_inside(inner, path, parser, arena);
    return inner.value();
  }
  if (!value.is(Kind::array)) return value;
  const std::span<const Value> before = parser.elements(value, arena);
  auto* const elements = arena.allocate<Value>(before.size());
  for (std::size_t i = 0; i < before.size(); ++i)
    std::construct_at(elements + i, without(before[i], path, parser, arena));
  return Value::array({elements, before.size()});
}

void remove_inside(ObjectEditor& object, std::span<const Key> path, json::Parser& parser, Arena& arena) {
  json::Member* const member = object.find(path[0]);
  if (member == nullptr) return;
  if (path.size() == 1) {
    object.remove(member);
  } else {
    member->value = without(member->value, path.subspan(1), parser, arena);
  }
}

}  // namespace

FieldPath::FieldPath(const std::string& name) : name_(std::make_shared<std::string>(name)), whole_(*name_) {
  for (const auto part : std::views::split(std::string_view(*name_), '.')) parts_.emplace_back(std::string_view(part));
}

Result<> FieldPath::set(ObjectEditor& record, const Value& value, Arena& arena) const {
  if (parts_.size() <= 1 || record.find(whole_) != nullptr) {
    record.set(whole_, value);
  } else if (!set_inside(record, parts_, value, arena)) {
    const std::string message = *name_ + ": cannot be set, since what should hold it is not an object";
    return std::unexpected(value_free_error("wrong_type", message));
  }
  return {};
}

void FieldPath::remove(ObjectEditor& record, json::Parser& parser, Arena& arena) const {
  remove_inside(record, {&whole_, 1}, parser, arena);
  if (parts_.size() > 1) remove_inside(record, parts_, parser, arena);
}

}  // namespace bycatch::steps
