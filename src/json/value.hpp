#pragma once

#include <bycatch/arena.hpp>

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace bycatch::json {

enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

/// With its article, for messages: "a number".
std::string_view name_of(Kind kind);

struct Member;

/// A JSON value, as a view of its text. Values that no step changes are therefore written as the bytes that were read,
/// and numbers keep all their digits. It owns nothing: the text and the parts live in a chunk or an arena.
///
/// An object always knows its members, no two of which share a key. An array that was parsed knows only its text until
/// `Parser::elements` opens it. A container that a step built has parts and no text.
class Value {
 public:
  constexpr Value() = default;

  static constexpr Value boolean(bool truth) { return {Kind::boolean, truth ? "true" : "false"}; }
  /// `token` must be a JSON number.
  static constexpr Value number(std::string_view token) { return {Kind::number, token}; }
  /// `contents` is what stands between the quotes in JSON; `escaped` says whether it holds a backslash.
  static constexpr Value quoted(std::string_view contents, bool escaped = false) {
    Value value(Kind::string, contents);
    value.escaped_ = escaped ? 1 : 0;
    return value;
  }
  /// A string of any UTF-8 text, which must outlive the value. The arena is used only if the text needs escapes.
  static Value string(std::string_view text, Arena& arena);
  static Value object(std::span<const Member> members, std::string_view text = {});
  static Value array(std::span<const Value> elements, std::string_view text = {});
  static constexpr Value unopened_array(std::string_view text) { return {Kind::array, text}; }

  /// The same string, marked as a CSV cell: it has no type yet, and counts as absent when it is empty.
  Value as_cell() const {
    Value cell = *this;
    cell.cell_ = 1;
    return cell;
  }

  /// The same, as a view of a copy of its text. It keeps no parts, so it is not for an object, and is no cell.
  Value text_alone_at(const char* copy) const {
    Value moved(kind(), {copy, size_});
    moved.escaped_ = escaped_;
    return moved;
  }

  Kind kind() const { return static_cast<Kind>(kind_); }
  bool is(Kind other) const { return kind() == other; }
  bool is_true() const { return is(Kind::boolean) && size_ == 4; }
  bool is_escaped() const { return escaped_ != 0; }
  bool is_cell() const { return cell_ != 0; }

  /// Null, or an empty cell.
  bool is_absent() const { return is(Kind::null) || (is_cell() && size_ == 0); }

  /// The JSON text; of a string, without the quotes and with its escapes.
  std::string_view text() const { return {text_, size_}; }
  bool has_text() const { return text_ != nullptr; }

  /// True proves that two values are equal, with no look at their text.
  bool is_same_view(const Value& other) const {
    return text_ == other.text_ && size_ == other.size_ && parts_ == other.parts_ && kind_ == other.kind_;
  }

  /// Of an object.
  std::span<const Member> members() const;
  const Value* find(std::string_view key) const;
  const Value* find(std::string_view key, std::uint32_t hash) const;

  /// Of an array.
  bool is_opened() const { return parts_ != nullptr || !has_text(); }
  std::span<const Value> opened_elements() const { return {static_cast<const Value*>(parts_), count_}; }

 private:
  constexpr Value(Kind kind, std::string_view text, const void* parts = nullptr, std::size_t count = 0)
      : text_(text.data()),
        parts_(parts),
        size_(static_cast<std::uint32_t>(text.size())),
        kind_(static_cast<std::uint32_t>(kind)),
        count_(static_cast<std::uint32_t>(count)) {}

  const char* text_ = "null";
  const void* parts_ = nullptr;
  std::uint32_t size_ = 4;
  std::uint32_t kind_ : 3 = 0;
  std::uint32_t escaped_ : 1 = 0;
  std::uint32_t cell_ : 1 = 0;
  std::uint32_t count_ : 27 = 0;
};

/// The largest record whose parts `Value` can count.
inline constexpr std::size_t max_record_bytes = 256UZ << 20;

/// A quick hash of a key's length and its first and last eight bytes. Equal hashes prove nothing.
inline std::uint32_t hash_key(std::string_view key) {
  const auto load = [&]<class Word>(Word word, std::size_t at) {
    std::memcpy(&word, key.data() + at, sizeof word);
    return std::uint64_t{word};
  };
  const std::size_t size = key.size();
  std::uint64_t bits = 0;
  if (size >= 8) {
    bits = load(std::uint64_t{}, 0) * 0xD6E8FEB86659FD93U ^ load(std::uint64_t{}, size - 8);
    bits ^= bits >> 32U;
  } else if (size >= 4) {
    bits = load(std::uint32_t{}, 0) | load(std::uint32_t{}, size - 4) << 24U;
  } else if (size > 0) {
    bits = load(std::uint8_t{}, 0) | load(std::uint8_t{}, size / 2) << 8U | load(std::uint8_t{}, size - 1) << 16U;
  }
  return static_cast<std::uint32_t>((bits + size) * 0x9E3779B97F4A7C15U >> 32U);
}

/// A member's name, decoded, with what makes it quick to find and to write. A view, like `Value`.
class Key {
 public:
  Key() = default;
  explicit Key(std::string_view name);
  /// For a name that is known to need no escapes.
  static Key plain(std::string_view name) { return {name, false}; }

  /// The same, as a view of a copy of its name.
  Key at(const char* copy) const {
    Key moved = *this;
    moved.name_ = copy;
    return moved;
  }

  std::string_view name() const { return {name_, size_}; }
  std::uint32_t hash() const { return hash_; }
  bool needs_escapes() const { return needs_escapes_ != 0; }
  bool operator==(const Key& other) const { return hash_ == other.hash_ && name() == other.name(); }

 private:
  Key(std::string_view name, bool needs_escapes)
      : name_(name.data()),
        size_(static_cast<std::uint32_t>(name.size())),
        needs_escapes_(needs_escapes ? 1 : 0),
        hash_(hash_key(name)) {}

  const char* name_ = nullptr;
  std::uint32_t size_ : 31 = 0;
  std::uint32_t needs_escapes_ : 1 = 0;
  std::uint32_t hash_ = 0;
};

struct Member {
  Key key;
  Value value;
};

inline Value Value::object(std::span<const Member> members, std::string_view text) {
  return {Kind::object, text, members.data(), members.size()};
}
inline Value Value::array(std::span<const Value> elements, std::string_view text) {
  return {Kind::array, text, elements.data(), elements.size()};
}
inline std::span<const Member> Value::members() const { return {static_cast<const Member*>(parts_), count_}; }
inline const Value* Value::find(std::string_view key) const { return find(key, hash_key(key)); }
inline const Value* Value::find(std::string_view key, std::uint32_t hash) const {
  for (const Member& member : members()) {
    if (member.key.hash() == hash && member.key.name() == key) return &member.value;
  }
  return nullptr;
}

}  // namespace bycatch::json
