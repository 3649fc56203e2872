#pragma once

#include "cel/context.hpp"

#include <optional>
#include <span>

namespace bycatch::cel {

/// Up to this size, searching a container from end to end is as quick as hashing.
inline constexpr std::size_t small_container = 16;

/// Reads a list, whether a rule built it or it is a JSON array.
class ListView {
 public:
  ListView(Context& context, const Value& list);

  std::size_t size() const { return items_.size() + elements_.size(); }
  Value operator[](std::size_t at) const { return items_.empty() ? context_.read(elements_[at]) : items_[at]; }
  bool contains(const Value& item) const;

 private:
  Context& context_;
  const Index* index_;
  std::span<const Value> items_;
  std::span<const json::Value> elements_;
};

/// Reads a map, whether a rule built it or it is a JSON object.
class MapView {
 public:
  MapView(Context& context, const Value& map) : context_(context), index_(map.index()) {
    if (const json::Value* source = map.source()) {
      members_ = source->members();
    } else {
      entries_ = map.entries();
    }
  }

  std::size_t size() const { return entries_.size() + members_.size(); }
  Value key(std::size_t at) const {
    return entries_.empty() ? Value::string(members_[at].key.name()) : entries_[at].key;
  }
  Value value(std::size_t at) const {
    return entries_.empty() ? context_.read(members_[at].value) : entries_[at].value;
  }
  /// The key's position.
  std::optional<std::size_t> find(const Value& key) const;

 private:
  Context& context_;
  const Index* index_;
  std::span<const Entry> entries_;
  std::span<const json::Member> members_;
};

/// An error if a key repeats or is of a type that no key may have.
Value make_map(Context& context, std::span<Entry> entries);
/// The same list, made quick to search. For constants.
Value index_list(Context& context, const Value& list);

/// CEL's `==`: values of different types are unequal, except that numbers compare by value.
bool equal(Context& context, const Value& left, const Value& right, int depth = 0);

}  // namespace bycatch::cel
