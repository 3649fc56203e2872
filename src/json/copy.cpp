#include "json/copy.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace bycatch::json {
namespace {

/// A container's text holds that of its parts, which therefore need no copy of their own.
bool lies_in(std::string_view whole, std::string_view part) {
  const std::less_equal is_in_order;
  return is_in_order(whole.data(), part.data()) && is_in_order(part.data() + part.size(), whole.data() + whole.size());
}

std::size_t bytes_beside(std::string_view counted, const Value& value) {
  std::size_t bytes = 0;
  if (value.has_text() && !lies_in(counted, value.text())) bytes += (counted = value.text()).size();
  if (value.is(Kind::object)) {
    for (const auto& [key, member] : value.members())
      bytes += sizeof(Member) + (lies_in(counted, key.name()) ? 0 : key.name().size()) + bytes_beside(counted, member);
  } else if (!value.has_text()) {
    for (const Value& element : value.opened_elements()) bytes += sizeof(Value) + bytes_beside(counted, element);
  }
  return bytes;
}

/// Parts fill the memory from its start, and text from its end.
class Copier {
 public:
  struct Copied {
    std::string_view from;
    const char* to = nullptr;
  };

  explicit Copier(std::span<char> memory)
      : parts_(memory.data()), text_(memory.data() + memory.size() - padding_bytes) {}

  void copy(const Value& value, Copied around, Value* to) {
    if (value.has_text()) around = {value.text(), copy(value.text(), around).data()};
    const std::string_view text =
        value.has_text() ? std::string_view(around.to, around.from.size()) : std::string_view();
    if (value.is(Kind::object)) {
      const std::span<Member> members = allocate<Member>(value.members().size());
      for (Member* next = members.data(); const auto& [key, member] : value.members())
        copy(member, around, &std::construct_at(next++, key.at(copy(key.name(), around).data()))->value);
      std::construct_at(to, Value::object(members, text));
    } else if (!value.has_text()) {
      const std::span<Value> elements = allocate<Value>(value.opened_elements().size());
      for (Value* next = elements.data(); const Value& element : value.opened_elements()) copy(element, around, next++);
      std::construct_at(to, Value::array(elements));
    } else {
      std::construct_at(to, value.text_alone_at(text.data()));
    }
  }

  template <class Part>
  std::span<Part> allocate(std::size_t count) {
    return {reinterpret_cast<Part*>(std::exchange(parts_, parts_ + count * sizeof(Part))), count};
  }

 private:
  std::string_view copy(std::string_view text, const Copied& around) {
    if (around.to != nullptr && lies_in(around.from, text))
      return {around.to + (text.data() - around.from.data()), text.size()};
    text_ -= text.size();
    return {text_, text.copy(text_, text.size())};
  }

  char* parts_;
  char* text_;
};

}  // namespace

std::size_t copy_bytes(const Value& value) { return sizeof(Value) + bytes_beside({}, value) + padding_bytes; }

const Value& copy_to(std::span<char> memory, const Value& value) {
  Copier copier(memory);
  Value* const root = copier.allocate<Value>(1).data();
  copier.copy(value, {}, root);
  return *root;
}

bool is_deeper_than(int depth, const Value& value, Parser& parser, Arena& arena) {
  if (!value.is(Kind::object) && !value.is(Kind::array)) return false;
  // Each level takes two brackets.
  if (value.has_text() && std::ssize(value.text()) / 2 <= depth) return false;
  if (depth == 0) return true;
  const auto is_deeper = [&](const Value& part) { return is_deeper_than(depth - 1, part, parser, arena); };
  return value.is(Kind::object) ? std::ranges::any_of(value.members(), is_deeper, &Member::value)
                                : std::ranges::any_of(parser.elements(value, arena), is_deeper);
}

}  // namespace bycatch::json
