#pragma once

#include "core/buffer.hpp"
#include "json/value.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bycatch::json {

/// Appends the value on one line.
void write(const Value& value, Buffer& out);
std::string to_string(const Value& value);

bool needs_escapes(std::string_view text);
/// Appends UTF-8 text as it stands between a JSON string's quotes.
void write_escaped(std::string_view text, Buffer& out);
void write_string(std::string_view text, Buffer& out);

/// Appends one object, member by member. For reports and stored state.
class ObjectWriter {
 public:
  explicit ObjectWriter(Buffer& out) : out_(out) { out_.append('{'); }

  /// Starts a member whose value the caller appends.
  Buffer& key(std::string_view name);
  /// Bytes that are not UTF-8 are spelled out.
  ObjectWriter& text(std::string_view name, std::optional<std::string_view> value);
  ObjectWriter& integer(std::string_view name, std::optional<std::int64_t> value);
  ObjectWriter& json(std::string_view name, std::string_view json_text);
  void close() { out_.append('}'); }

 private:
  Buffer& out_;
  bool first_ = true;
};

}  // namespace bycatch::json
