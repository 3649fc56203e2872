#include "formats/csv_writer.hpp"

#include "json/number.hpp"
#include "json/parser.hpp"
#include "json/value_type.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::formats {
namespace {

/// Whether a spreadsheet would run it. A sign before nothing but digits and their separators is a number's.
bool is_formula(std::string_view text) {
  if (text.empty() || !std::string_view("=+-@\t\r").contains(text.front())) return false;
  const bool has_sign = text.front() == '-' || text.front() == '+';
  return !json::is_number(text) && !(has_sign && text.find_first_not_of("0123456789.,", 1) == std::string_view::npos);
}

}  // namespace

CsvWriter::CsvWriter(CsvStyle style) : style_(std::move(style)), keys_(style_.columns.begin(), style_.columns.end()) {}

std::string CsvWriter::header() const {
  if (!style_.header) return {};
  Buffer out;
  for (const std::string& name : style_.columns) {
    write_text(name, out);
    out.append(&name == &style_.columns.back() ? '\n' : style_.delimiter);
  }
  return std::string(out.view());
}

Result<> CsvWriter::write(const json::Value& record, Buffer& out) const {
  if (!record.is(json::Kind::object)) return std::unexpected(json::not_an_object(record));
  const std::span<const json::Member> members = record.members();
  const std::size_t start = out.size();
  std::size_t used = 0;
  for (const json::Key& key : keys_) {
    const bool is_next = used < members.size() && members[used].key == key;
    const json::Value* const value = is_next ? &members[used].value : record.find(key.name(), key.hash());
    used += value != nullptr ? 1 : 0;
    write_cell(value, out);
    // An empty line would be no row.
    if (keys_.size() == 1 && out.size() == start) out.append("\"\"");
    out.append(&key == &keys_.back() ? '\n' : style_.delimiter);
  }
  if (used == members.size()) return {};

  out.shrink_to(start);
  const auto extra = std::ranges::find_if(
      members, [&](const json::Member& member) { return !std::ranges::contains(keys_, member.key); });
  return std::unexpected(Error{
      Category::validation, "no_column",
      fmt::format("the output has no column for the field `{}`; list it in `columns`, or remove it", extra->key.name()),
      "the output has no column for a field; list it in `columns`, or remove it"});
}

void CsvWriter::write_cell(const json::Value* value, Buffer& out) const {
  if (value == nullptr || value->is(json::Kind::null)) {
    out.append(style_.null);
  } else if (value->is_escaped()) {
    thread_local json::Parser parser;
    thread_local Arena arena;
    arena.reset();
    write_text(parser.decode(*value, arena), out);
  } else if (value->has_text()) {
    write_text(value->text(), out);
  } else {
    write_text(json::to_string(*value), out);
  }
}

void CsvWriter::write_text(std::string_view text, Buffer& out) const {
  const bool is_escaped = style_.escape_formulas && is_formula(text);
  const auto needs_quotes = [&](char c) { return c == style_.delimiter || c == '"' || c == '\n' || c == '\r'; };
  if (!is_escaped && text != style_.null && std::ranges::none_of(text, needs_quotes)) return out.append(text);
  out.append(is_escaped ? "\"'" : "\"");
  for (const char c : text) {
    if (c == '"') out.append(c);
    out.append(c);
  }
  out.append('"');
}

Result<std::vector<std::string>> columns_of(const json::Value& record) {
  if (!record.is(json::Kind::object)) return std::unexpected(json::not_an_object(record));
  std::vector<std::string> columns;
  for (const json::Member& member : record.members()) columns.emplace_back(member.key.name());
  if (columns.empty()) return invalid("the record has no fields to take the output's columns from", "no_column");
  return columns;
}

}  // namespace bycatch::formats
