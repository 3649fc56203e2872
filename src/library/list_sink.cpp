#include "library/list_sink.hpp"

#include <bycatch/codec.hpp>

namespace bycatch::detail {
namespace {

struct ListRows final : Rows {
  explicit ListRows(const ListType& of) : type(of), list(of.create(), of.destroy) {}
  Result<> add(void* value, const ValueType& value_type, bool may_move) override {
    push_value(type, list.get(), value, value_type, may_move);
    return {};
  }
  bool add_all(std::span<const Item> items, const ValueType& value_type) override {
    return push_all(type, list.get(), items, value_type);
  }
  void clear() override { type.drain(list.get(), nullptr); }

  const ListType& type;
  std::unique_ptr<void, void (*)(void*)> list;
};

class ListSink final : public Sink {
 public:
  ListSink(const ListType& type, void* list) : type_(type), list_(list) {}
  std::unique_ptr<Rows> make_rows() const override { return std::make_unique<ListRows>(type_); }
  void write(Rows& rows, std::vector<Rejection>& /*rejections*/) override {
    type_.drain(static_cast<ListRows&>(rows).list.get(), list_);
  }

 private:
  const ListType& type_;
  void* list_;
};

void push_one(const ListType& list_type, void* list, void* value) {
  const Item item{value};
  list_type.push(list, &item, &item + 1);
}

/// Through the value's type, since naming a copy constructor does not compile for every type that claims one.
[[gnu::noinline]] void push_copy(const ListType& list_type, void* list, const void* value, const ValueType& type) {
  Arena arena;
  void* const place = arena.allocate(list_type.element_bytes, list_type.element_alignment);
  type.copy(place, value);
  const std::unique_ptr<void, void (*)(void*)> copy(place, type.destroy != nullptr ? type.destroy : [](void*) {});
  push_one(list_type, list, place);
}

[[noreturn]] void refuse(const ListType& list_type, const ValueType& type) {
  fatal(usage_error, "it takes " + type_name(*list_type.element) + ", and was given " + type_name(*type.id));
}

}  // namespace

void push_value(const ListType& list_type, void* list, void* value, const ValueType& type, bool may_move) {
  if (type.id != list_type.element && *type.id != *list_type.element) [[unlikely]]
    refuse(list_type, type);
  const bool needs_copy = !may_move && type.copy != nullptr;
  needs_copy ? push_copy(list_type, list, value, type) : push_one(list_type, list, value);
}

bool push_all(const ListType& list_type, void* list, std::span<const Item> items, const ValueType& type) {
  if (list_type.moves_may_throw || *type.id != *list_type.element || type.copy != nullptr) return false;
  list_type.push(list, items.data(), items.data() + items.size());
  return true;
}

std::shared_ptr<Sink> list_sink(const ListType& type, void* list) { return std::make_shared<ListSink>(type, list); }

}  // namespace bycatch::detail
