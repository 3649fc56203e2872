#include "cel/macros.hpp"

#include "cel/containers.hpp"

#include <array>

namespace bycatch::cel {
namespace {

/// Binds a macro's locals to each item of a list or map in turn.
class Loop {
 public:
  Loop(const Node& node, Context& context)
      : node_(node),
        context_(context),
        range_(node.part(0, context)),
        list_(context, range_.is(Kind::list) ? range_ : Value::list({})),
        map_(context, range_.is(Kind::map) ? range_ : Value::map({})) {}

  bool is_valid() const { return range_.is(Kind::list) || range_.is(Kind::map); }
  Value error() const { return context_.mismatch(node_.name, {range_}); }
  std::size_t size() const { return list_.size() + map_.size(); }

  bool next() {
    if (at_ == size() || !context_.spend(node_.weight - node_.parts[0]->weight)) return false;
    const bool is_map = range_.is(Kind::map);
    if (node_.has_two_locals) {
      context_.local(node_.slot) = is_map ? map_.key(at_) : Value::int64(static_cast<std::int64_t>(at_));
      context_.local(node_.slot + 1) = is_map ? map_.value(at_) : list_[at_];
    } else {
      context_.local(node_.slot) = is_map ? map_.key(at_) : list_[at_];
    }
    ++at_;
    return true;
  }

 private:
  const Node& node_;
  Context& context_;
  Value range_;
  ListView list_;
  MapView map_;
  std::size_t at_ = 0;
};

/// `all` and `exists`, which absorb errors as `&&` and `||` do.
template <bool deciding>
Value quantify(const Node& node, Context& context) {
  Loop loop(node, context);
  if (!loop.is_valid()) return loop.error();
  Value result = Value::boolean(!deciding);
  while (loop.next()) {
    const Value verdict = node.part(1, context);
    if (!verdict.is(Kind::boolean)) {
      if (!result.is_error()) result = context.not_a_bool(verdict);
    } else if (verdict.as_bool() == deciding) {
      return Value::boolean(deciding);
    }
  }
  return result;
}

Value exists_one(const Node& node, Context& context) {
  Loop loop(node, context);
  if (!loop.is_valid()) return loop.error();
  std::size_t count = 0;
  while (loop.next()) {
    const Value verdict = node.part(1, context);
    if (!verdict.is(Kind::boolean)) return context.not_a_bool(verdict);
    if (verdict.as_bool()) ++count;
  }
  return Value::boolean(count == 1);
}

/// Gathers a list, or a map if `Item` is `Entry`. With no transform, it keeps the items as they are.
template <class Item, bool has_transform>
Value collect(const Node& node, Context& context) {
  Loop loop(node, context);
  if (!loop.is_valid()) return loop.error();
  auto* const items = context.allocate<Item>(loop.size());
  if (items == nullptr) return context.limit_error();
  const bool has_filter = !has_transform || node.parts.size() == 3;
  std::size_t count = 0;
  while (loop.next()) {
    if (has_filter) {
      const Value verdict = node.part(1, context);
      if (!verdict.is(Kind::boolean)) return context.not_a_bool(verdict);
      if (!verdict.as_bool()) continue;
    }
    const Value item = has_transform ? node.parts.back()->evaluate(context) : context.local(node.slot);
    if (item.is_error()) return item;
    if constexpr (std::is_same_v<Item, Entry>) {
      items[count++] = {context.local(node.slot), item};
    } else {
      items[count++] = item;
    }
  }
  if constexpr (std::is_same_v<Item, Entry>) {
    return make_map(context, {items, count});
  } else {
    return Value::list({items, count});
  }
}

template <bool is_flat>
Value map_optional(const Node& node, Context& context) {
  const Value target = node.part(0, context);
  if (!target.is(Kind::optional)) return context.mismatch(node.name, {target});
  if (target.content() == nullptr) return target;
  context.local(node.slot) = *target.content();
  const Value result = node.part(1, context);
  if (is_flat) return result.is(Kind::optional) ? result : context.mismatch(node.name, {target, result});
  return result.is_error() ? result : context.some(result);
}

Value or_optional(const Node& node, Context& context) {
  const Value target = node.part(0, context);
  if (!target.is(Kind::optional)) return context.mismatch(node.name, {target});
  if (target.content() != nullptr) return target;
  const Value other = node.part(1, context);
  return other.is(Kind::optional) ? other : context.mismatch(node.name, {target, other});
}

Value or_value(const Node& node, Context& context) {
  const Value target = node.part(0, context);
  if (!target.is(Kind::optional)) return context.mismatch(node.name, {target});
  return target.content() != nullptr ? *target.content() : node.part(1, context);
}

}  // namespace

std::span<const Macro> macros() {
  static constexpr auto table = std::to_array<Macro>({
      {"all", 1, 1, quantify<false>},
      {"all", 2, 1, quantify<false>},
      {"exists", 1, 1, quantify<true>},
      {"exists", 2, 1, quantify<true>},
      {"exists_one", 1, 1, exists_one},
      {"exists_one", 2, 1, exists_one},
      {"existsOne", 1, 1, exists_one},
      {"existsOne", 2, 1, exists_one},
      {"filter", 1, 1, collect<Value, false>},
      {"map", 1, 1, collect<Value, true>},
      {"map", 1, 2, collect<Value, true>},
      {"transformList", 2, 1, collect<Value, true>},
      {"transformList", 2, 2, collect<Value, true>},
      {"transformMap", 2, 1, collect<Entry, true>},
      {"transformMap", 2, 2, collect<Entry, true>},
      {"optMap", 1, 1, map_optional<false>},
      {"optFlatMap", 1, 1, map_optional<true>},
      {"or", 0, 1, or_optional},
      {"orValue", 0, 1, or_value},
  });
  return table;
}

Value bind_local(const Node& node, Context& context) {
  // An error is bound too: it matters only if the body uses it.
  context.local(node.slot) = node.part(0, context);
  return node.part(1, context);
}

}  // namespace bycatch::cel
