#pragma once

#include <bycatch/step.hpp>

namespace bycatch::detail {

template <class T>
void delete_as(void* object) {
  delete static_cast<T*>(object);
}

/// Works on a `std::vector<T>`.
struct ListType {
  const std::type_info* element;
  std::size_t element_bytes;
  std::size_t element_alignment;
  bool moves_may_throw;
  void* (*create)();
  void (*destroy)(void* list);
  void (*push)(void* list, const Item* first, const Item* end);  ///< Moves from their values.
  void (*drain)(void* list, void* into);  ///< Moves all to the end of another list, or drops them if that is null.
};

template <class T>
struct ListOf {
  static void* create() { return new std::vector<T>; }
  static void push(void* list, const Item* first, const Item* end) {
    for (; first != end; ++first)
      static_cast<std::vector<T>*>(list)->emplace_back(static_cast<T&&>(*static_cast<T*>(first->value)));
  }
  static void drain(void* list, void* into) {
    std::vector<T>& values = *static_cast<std::vector<T>*>(list);
    for (std::size_t index = 0; into != nullptr && index < values.size(); ++index) {
      static_cast<std::vector<T>*>(into)->emplace_back(static_cast<T>(std::move(values[index])));
    }
    values.clear();
  }
  static constexpr ListType type{
      &typeid(T), sizeof(T), alignof(T), !std::is_nothrow_move_constructible_v<T>, create, delete_as<std::vector<T>>,
      push,       drain};  // NOLINT(bugprone-sizeof-expression)
};

/// Adds a value as `Rows::add` is given it. It throws if that is of another type.
void push_value(const ListType& list_type, void* list, void* value, const ValueType& type, bool may_move);

/// The same for `Rows::add_all`.
bool push_all(const ListType& list_type, void* list, std::span<const Item> items, const ValueType& type);

}  // namespace bycatch::detail
