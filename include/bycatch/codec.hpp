#pragma once

// How values become bytes and text. Neither happens on the happy path, except where a source or a sink needs bytes.

#include <bycatch/step.hpp>

#include <array>
#include <charconv>
#include <concepts>
#include <iosfwd>

namespace bycatch {

/// Specialize it to give a type exact bytes, which failures keep and files hold:
///
///     static std::string encode(const T&);
///     static T decode(std::string_view);  // may throw; needed only to read a T from a source
///
/// Strings, numbers, vectors of bytes and `Json` have one.
template <class T>
struct Codec;

/// Specialize it, with `static std::string format(const T&)`, to say how a value appears in failures. Without one, it
/// is `to_string(value)`, `operator<<`, the codec's bytes or the type's name: the first of these that there is.
template <class T>
struct Formatter;

/// Set it for a type that claims a copy constructor which does not compile, such as a struct that holds a vector of
/// `unique_ptr`, if such values are given to `from` or taken by value.
template <class T>
inline constexpr bool is_move_only = !std::copy_constructible<T>;

template <class T>
concept Encodable = requires(const T& value) { std::string(Codec<T>::encode(value)); };
template <class T>
concept Decodable = requires(std::string_view bytes) { T(Codec<T>::decode(bytes)); };

namespace detail {

template <class T>
concept Byte = sizeof(T) == 1 && !std::same_as<T, bool> && (std::integral<T> || std::same_as<T, std::byte>);

std::string type_name(const std::type_info& type);
std::string streamed(void (*write)(std::ostream&, const void*), const void* value);
[[noreturn]] void throw_undecodable(std::string message);

}  // namespace detail

template <>
struct Codec<std::string> {
  static std::string encode(const std::string& value) { return value; }
  static std::string decode(std::string_view bytes) { return std::string(bytes); }
};

template <class T>
  requires std::same_as<T, std::string_view> || std::same_as<T, const char*>
struct Codec<T> {
  static std::string encode(std::string_view value) { return std::string(value); }
};

template <detail::Byte T>
struct Codec<std::vector<T>> {
  static std::string encode(const std::vector<T>& value) {
    return {reinterpret_cast<const char*>(value.data()), value.size()};
  }
  static std::vector<T> decode(std::string_view bytes) {
    const auto* const first = reinterpret_cast<const T*>(bytes.data());
    return {first, first + bytes.size()};
  }
};

template <>
struct Codec<bool> {
  static std::string encode(bool value) { return value ? "true" : "false"; }
  static bool decode(std::string_view bytes) {
    if (bytes != "true" && bytes != "false") detail::throw_undecodable("neither true nor false");
    return bytes == "true";
  }
};

template <class T>
  requires(std::is_arithmetic_v<T> && requires(char* text, T value) { std::to_chars(text, text, value); })
struct Codec<T> {
  static std::string encode(T value) {
    std::array<char, 64> text;
    return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
  }
  static T decode(std::string_view bytes) {
    T value{};
    const auto [end, error] = std::from_chars(bytes.data(), bytes.data() + bytes.size(), value);
    if (error != std::errc() || end != bytes.data() + bytes.size())
      detail::throw_undecodable("not a number of this type");
    return value;
  }
};

namespace detail {

template <class T>
concept HasFormatter = requires(const T& value) { Formatter<T>::format(value); };
template <class T>
concept HasToString = requires(const T& value) { std::string(to_string(value)); };
template <class T>
concept Streamable = requires(std::ostream& out, const T& value) { operator<<(out, value); };
template <class T>
concept Holder = requires(const T& value) {
  static_cast<bool>(value);
  sizeof(*value);
} && !std::is_pointer_v<T>;

/// Whether a value's text is its bytes.
template <class T>
concept PlainlyEncoded =
    Encodable<T> && !HasFormatter<T> &&
    (!std::is_class_v<T> || std::convertible_to<T, std::string_view> || !(HasToString<T> || Streamable<T>));

template <class T>
std::string encode(const void* value) {
  return std::string(Codec<T>::encode(*static_cast<const T*>(value)));
}

template <class T>
std::string describe(const void* pointer);

template <class T>
std::string describe_part(const T& part) {
  return describe<T>(std::addressof(part));
}

template <class T>
std::string describe(const void* pointer) {
  const T& value = *static_cast<const T*>(pointer);
  if constexpr (HasFormatter<T>) {
    return std::string(Formatter<T>::format(value));
  } else if constexpr (PlainlyEncoded<T>) {
    return encode<T>(pointer);
  } else if constexpr (HasToString<T>) {
    return std::string(to_string(value));
  } else if constexpr (Holder<T>) {
    return value ? describe_part(*value) : "null";
  } else if constexpr (std::is_enum_v<T>) {
    return type_name(typeid(T)) + "(" + std::to_string(+std::to_underlying(value)) + ")";
  } else if constexpr (Streamable<T>) {
    return streamed([](std::ostream& out, const void* shown) { operator<<(out, *static_cast<const T*>(shown)); },
                    pointer);
  } else if constexpr (requires { value.first, value.second; }) {
    return "(" + describe_part(value.first) + ", " + describe_part(value.second) + ")";
  } else if constexpr (requires { value.begin() != value.end(); }) {
    std::string text;
    for (const auto& element : value) text += (text.empty() ? "" : ", ") + describe_part(element);
    return "[" + text + "]";
  } else {
    return "<" + type_name(typeid(T)) + ">";
  }
}

template <class T>
inline constexpr ValueType value_type = [] {
  ValueType type{.id = &typeid(T)};
  if constexpr (!std::is_trivially_destructible_v<T>) type.destroy = [](void* value) { static_cast<T*>(value)->~T(); };
  if constexpr (Encodable<T>) type.encode = encode<T>;
  if constexpr (PlainlyEncoded<T>) {
    type.describe = encode<T>;
  } else {
    type.describe = describe<T>;
  }
  return type;
}();

/// For values that the library may only look at.
template <class T>
inline constexpr ValueType borrowed_type = [] {
  ValueType type = value_type<T>;
  // Moving from a trivially copyable value leaves it as it is.
  if constexpr (!is_move_only<T> && !std::is_trivially_copyable_v<T>)
    type.copy = [](void* place, const void* value) { ::new (place) T(*static_cast<const T*>(value)); };
  return type;
}();

}  // namespace detail
}  // namespace bycatch
