#pragma once

#include "json/parser.hpp"

#include <bycatch/error.hpp>

#include <memory>
#include <vector>

namespace bycatch::steps {

/// A copy of an object's members in an arena, to be changed.
class ObjectEditor {
 public:
  /// At most `room` members may be added.
  ObjectEditor(const json::Value& object, std::size_t room, Arena& arena)
      : first_(arena.allocate<json::Member>(object.members().size() + room)),
        end_(std::uninitialized_copy(object.members().begin(), object.members().end(), first_)) {}

  json::Member* find(const json::Key& key) const {
    for (json::Member* member = first_; member != end_; ++member) {
      if (member->key == key) return member;
    }
    return nullptr;
  }
  void set(const json::Key& key, const json::Value& value) {
    json::Member* const member = find(key);
    std::construct_at(member != nullptr ? member : end_++, key, value);
  }
  void remove(json::Member* member) { end_ = std::copy(member + 1, end_, member); }
  json::Value value() const { return json::Value::object({first_, end_}); }

 private:
  json::Member* first_;
  json::Member* end_;
};

/// A field as a pipeline file names it. `owner.name` is `name` inside `owner`, unless the record has that very key.
class FieldPath {
 public:
  explicit FieldPath(const std::string& name);

  /// Adds at most one member, and makes the objects on the way. Fails if something else is in the way.
  Result<> set(ObjectEditor& record, const json::Value& value, Arena& arena) const;
  void remove(ObjectEditor& record, json::Parser& parser, Arena& arena) const;

 private:
  std::shared_ptr<const std::string> name_;  ///< What the keys point into.
  json::Key whole_;
  std::vector<json::Key> parts_;
};

}  // namespace bycatch::steps
