#include "cel/containers.hpp"

#include "cel/numbers.hpp"

#include <bit>
#include <functional>
#include <utility>

namespace bycatch::cel {
namespace {

/// Equal values have equal hashes.
std::size_t hash_of(Context& context, const Value& value) {
  if (value.is_number()) return std::hash<double>{}(to_real(value));
  switch (value.kind()) {
    case Kind::string:
    case Kind::bytes: context.scan(value.text().size()); return std::hash<std::string_view>{}(value.text());
    case Kind::boolean:
    case Kind::timestamp:
    case Kind::duration: return std::hash<double>{}(static_cast<double>(value.as_int64()));
    default: return static_cast<std::size_t>(value.kind());
  }
}

}  // namespace

/// A chained hash table of positions in a container. `key_at` gives the key at a position.
class Index {
 public:
  /// Null past a limit.
  static const Index* build(Context& context, std::size_t size, const auto& key_at) {
    const std::size_t buckets = std::bit_ceil(size);
    auto* const links = context.allocate<std::uint32_t>(buckets + size);
    if (links == nullptr) return nullptr;
    Index index;
    index.first_ = {links, buckets};
    index.next_ = links + buckets;
    std::ranges::fill(index.first_, end);
    // Backwards, so that a chain gives its earliest position first.
    for (std::size_t at = size; at-- > 0;) {
      if (!context.spend(1)) return nullptr;
      std::uint32_t& first = index.first_[hash_of(context, key_at(at)) & (buckets - 1)];
      index.next_[at] = std::exchange(first, static_cast<std::uint32_t>(at));
    }
    return std::construct_at(context.arena().allocate<Index>(), index);
  }

  std::optional<std::size_t> find(Context& context, const Value& key, const auto& key_at) const {
    std::uint32_t at = first_[hash_of(context, key) & (first_.size() - 1)];
    for (; at != end && context.spend(1); at = next_[at]) {
      if (equal(context, key_at(at), key)) return at;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::uint32_t end = UINT32_MAX;

  std::span<std::uint32_t> first_;
  std::uint32_t* next_ = nullptr;
};

namespace {

/// Indexes a large container once it has been searched often enough to repay that.
const Index* earned_index(Context& context, const void* parts, std::size_t size, const auto& key_at) {
  constexpr int searches_before_indexing = 8;
  if (size <= small_container) return nullptr;
  Memo& memo = context.memo(parts);
  if (memo.index == nullptr && ++memo.searches > searches_before_indexing) {
    memo.index = Index::build(context, size, key_at);
  }
  return memo.index;
}

std::optional<std::size_t> search(Context& context, const Index* index, std::size_t size, const Value& key,
                                  const auto& key_at) {
  if (index != nullptr) return index->find(context, key, key_at);
  for (std::size_t at = 0; at < size && context.spend(1); ++at) {
    if (equal(context, key_at(at), key)) return at;
  }
  return std::nullopt;
}

bool equal_lists(Context& context, const ListView& left, const ListView& right, int depth) {
  if (left.size() != right.size()) return false;
  for (std::size_t at = 0; at < left.size(); ++at) {
    if (!context.descend(depth) || !equal(context, left[at], right[at], depth + 1)) return false;
  }
  return true;
}

bool equal_maps(Context& context, const MapView& left, const MapView& right, int depth) {
  if (left.size() != right.size()) return false;
  for (std::size_t at = 0; at < left.size(); ++at) {
    const auto other = right.find(left.key(at));
    if (!other || !context.descend(depth)) return false;
    if (!equal(context, left.value(at), right.value(*other), depth + 1)) return false;
  }
  return true;
}

}  // namespace

ListView::ListView(Context& context, const Value& list) : context_(context), index_(list.index()) {
  const json::Value* const source = list.source();
  if (source == nullptr) {
    items_ = list.items();
  } else if (source->is_opened()) {
    elements_ = source->opened_elements();
  } else {
    Memo& memo = context.memo(source->text().data());
    if (memo.elements.empty() && context.scan(source->text().size())) {
      memo.elements = context.parser().elements(*source, context.arena());
      context.reserve(memo.elements.size_bytes());
    }
    elements_ = memo.elements;
  }
}

bool ListView::contains(const Value& item) const {
  const auto item_at = [this](std::size_t at) { return (*this)[at]; };
  const void* const parts = items_.empty() ? static_cast<const void*>(elements_.data()) : items_.data();
  const Index* const index = index_ != nullptr ? index_ : earned_index(context_, parts, size(), item_at);
  return search(context_, index, size(), item, item_at).has_value();
}

std::optional<std::size_t> MapView::find(const Value& wanted) const {
  const auto key_at = [this](std::size_t at) { return key(at); };
  if (members_.empty()) return search(context_, index_, size(), wanted, key_at);
  if (!wanted.is(Kind::string)) return std::nullopt;
  if (const Index* index = earned_index(context_, members_.data(), size(), key_at)) {
    return index->find(context_, wanted, key_at);
  }
  if (!context_.scan(size() + wanted.text().size())) return std::nullopt;
  const std::uint32_t hash = json::hash_key(wanted.text());
  for (std::size_t at = 0; at < members_.size(); ++at) {
    if (members_[at].key.hash() == hash && members_[at].key.name() == wanted.text()) return at;
  }
  return std::nullopt;
}

Value make_map(Context& context, std::span<Entry> entries) {
  for (Entry& entry : entries) {
    entry.key = made_whole(entry.key);
    const Value& key = entry.key;
    if (!key.is(Kind::string) && !key.is(Kind::boolean) && (!key.is_number() || key.is(Kind::real))) {
      return context.fail(errors::wrong_type, "a map's key must be a string, an integer or a bool", key);
    }
  }
  const auto key_at = [&](std::size_t at) { return entries[at].key; };
  const Index* const index = entries.size() > small_container ? Index::build(context, entries.size(), key_at) : nullptr;
  for (std::size_t at = 1; at < entries.size(); ++at) {
    if (search(context, index, at, key_at(at), key_at).value_or(at) != at) {
      return context.fail(errors::bad_value, "a map's key is repeated", key_at(at));
    }
  }
  return Value::map(entries).with_index(index);
}

Value index_list(Context& context, const Value& list) {
  const std::span<const Value> items = list.items();
  if (items.size() <= small_container) return list;
  return list.with_index(Index::build(context, items.size(), [&](std::size_t at) { return items[at]; }));
}

bool equal(Context& context, const Value& left, const Value& right, int depth) {
  if (left.is_number() && right.is_number()) return compare_numbers(left, right) == 0;
  if (left.kind() != right.kind()) return false;
  switch (left.kind()) {
    case Kind::null: return true;
    case Kind::boolean:
    case Kind::duration: return left.as_int64() == right.as_int64();
    case Kind::timestamp: return left.instant() == right.instant();
    case Kind::string:
    case Kind::bytes:
    case Kind::type:
      return left.text().size() == right.text().size() && context.scan(left.text().size()) &&
             left.text() == right.text();
    case Kind::list: return equal_lists(context, {context, left}, {context, right}, depth);
    case Kind::map: return equal_maps(context, {context, left}, {context, right}, depth);
    case Kind::optional:
      if (left.content() == nullptr || right.content() == nullptr) return left.content() == right.content();
      return context.descend(depth) && equal(context, *left.content(), *right.content(), depth + 1);
    default: return false;
  }
}

}  // namespace bycatch::cel
