#include "json/writer.hpp"

#include "core/text.hpp"

#include <fmt/format.h>

#include <utility>

namespace bycatch::json {
namespace {

constexpr bool needs_escape(char c) { return static_cast<unsigned char>(c) < 0x20 || c == '"' || c == '\\'; }

/// Most keys and values are a few bytes long, for which two overlapping moves beat a call to memcpy.
inline char* put(char* to, std::string_view text) {
  const auto move_ends = [&](std::size_t width) {
    std::memcpy(to, text.data(), width);
    std::memcpy(to + text.size() - width, text.data() + text.size() - width, width);
  };
  if (text.size() > 32) {
    std::memcpy(to, text.data(), text.size());
  } else if (text.size() >= 16) {
    move_ends(16);
  } else if (text.size() >= 8) {
    move_ends(8);
  } else if (text.size() >= 4) {
    move_ends(4);
  } else if (!text.empty()) {
    move_ends(1);
    to[text.size() / 2] = text[text.size() / 2];
  }
  return to + text.size();
}

/// Of eight bytes at once.
constexpr bool may_need_escapes(std::uint64_t word) {
  constexpr std::uint64_t ones = 0x0101010101010101U;
  const auto below = [](std::uint64_t bytes, std::uint64_t limit) { return (bytes - ones * limit) & ~bytes; };
  return ((below(word, 0x20) | below(word ^ (ones * '"'), 1) | below(word ^ (ones * '\\'), 1)) & (ones * 0x80)) != 0;
}

/// Needs room for six times the text.
inline char* put_escaped(char* to, std::string_view text) {
  for (const char c : text) {
    if (static_cast<unsigned char>(c) >= 0x20) [[likely]] {
      *to = '\\';
      to += static_cast<int>(c == '"') + static_cast<int>(c == '\\');
      *to++ = c;
    } else if (c == '\n' || c == '\r' || c == '\t') {
      *to++ = '\\';
      *to++ = c == '\n' ? 'n' : (c == '\r' ? 'r' : 't');
    } else {
      to = fmt::format_to(to, "\\u{:04x}", static_cast<int>(c));
    }
  }
  return to;
}

/// Needs room for the text and two quotes.
inline char* put_text_of(char* to, const Value& value) {
  const std::size_t quotes = value.is(Kind::string) ? 1 : 0;
  *to = '"';
  to = put(to + quotes, value.text());
  *to = '"';
  return to + quotes;
}

void write_members(const Value& object, Buffer& out) {
  char before = '{';
  for (const auto& [key, value] : object.members()) {
    if (key.needs_escapes() || !value.has_text()) [[unlikely]] {
      out.append(before);
      write_string(key.name(), out);
      out.append(':');
      write(value, out);
    } else {
      char* const start = out.room(key.name().size() + value.text().size() + sizeof R"(,"":"")");
      start[0] = before;
      start[1] = '"';
      char* const after_key = put(start + 2, key.name());
      after_key[0] = '"';
      after_key[1] = ':';
      out.grow_by(put_text_of(after_key + 2, value) - start);
    }
    before = ',';
  }
  if (before == '{') out.append('{');
  out.append('}');
}

void write_elements(const Value& array, Buffer& out) {
  char before = '[';
  for (const Value& element : array.opened_elements()) {
    out.append(std::exchange(before, ','));
    write(element, out);
  }
  if (before == '[') out.append('[');
  out.append(']');
}

}  // namespace

void write(const Value& value, Buffer& out) {
  if (value.has_text()) {
    char* const start = out.room(value.text().size() + 2);
    out.grow_by(put_text_of(start, value) - start);
  } else if (value.is(Kind::object)) {
    write_members(value, out);
  } else {
    write_elements(value, out);
  }
}

std::string to_string(const Value& value) {
  Buffer out;
  write(value, out);
  return std::string(out.view());
}

bool needs_escapes(std::string_view text) {
  // No early exit, so that the compiler can vectorize the loop.
  unsigned char found = 0;
  for (const char c : text) found |= needs_escape(c) ? 1 : 0;
  return found != 0;
}

void write_escaped(std::string_view text, Buffer& out) {
  constexpr std::size_t piece_bytes = 1024;
  for (; !text.empty(); text.remove_prefix(std::min(piece_bytes, text.size()))) {
    std::string_view piece = text.substr(0, piece_bytes);
    char* const start = out.room(6 * piece.size());
    char* to = start;
    // A record inside a letter has a quote every few bytes, so looking for the runs between them would not pay.
    for (std::uint64_t word = 0; piece.size() >= sizeof word; piece.remove_prefix(sizeof word)) {
      std::memcpy(&word, piece.data(), sizeof word);
      to = may_need_escapes(word) ? put_escaped(to, piece.substr(0, sizeof word))
                                  : put(to, piece.substr(0, sizeof word));
    }
    out.grow_by(put_escaped(to, piece) - start);
  }
}

void write_string(std::string_view text, Buffer& out) {
  out.append('"');
  write_escaped(text, out);
  out.append('"');
}

Buffer& ObjectWriter::key(std::string_view name) {
  if (!std::exchange(first_, false)) out_.append(',');
  write_string(name, out_);
  out_.append(':');
  return out_;
}

ObjectWriter& ObjectWriter::text(std::string_view name, std::optional<std::string_view> value) {
  if (!value) return json(name, "null");
  if (is_utf8(*value)) {
    write_string(*value, key(name));
  } else {
    write_string(to_text(*value), key(name));
  }
  return *this;
}

ObjectWriter& ObjectWriter::integer(std::string_view name, std::optional<std::int64_t> value) {
  return json(name, value ? fmt::format_int(*value).c_str() : "null");
}

ObjectWriter& ObjectWriter::json(std::string_view name, std::string_view json_text) {
  key(name).append(json_text);
  return *this;
}

}  // namespace bycatch::json
