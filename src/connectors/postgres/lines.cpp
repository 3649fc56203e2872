#include "connectors/postgres/lines.hpp"

#include "core/hash.hpp"
#include "core/text.hpp"
#include "json/value_type.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace bycatch::pgsink {
namespace {

using Fill = Column::Fill;

constexpr std::string_view null_cell = "\\N";
constexpr std::string_view escaped_chars = "\\\t\n\r";
constexpr std::string_view escape_letters = "\\tnr";

void append_escaped(std::string_view text, Buffer& out) {
  unsigned specials = 0;
  // With no early exit, the compiler takes many bytes at a time.
  for (const char c : text) specials |= static_cast<unsigned>(c == '\\') | (static_cast<unsigned char>(c) <= '\r');
  if (specials == 0) return out.append(text);
  for (const char c : text) {
    const std::size_t special = escaped_chars.find(c);
    if (special != std::string_view::npos) out.append('\\');
    out.append(special != std::string_view::npos ? escape_letters[special] : c);
  }
}

std::string unescaped(std::string_view cell) {
  std::string text;
  for (std::size_t slash = cell.find('\\'); slash != std::string_view::npos; slash = cell.find('\\')) {
    text += cell.substr(0, slash);
    text += escaped_chars[escape_letters.find(cell[slash + 1])];
    cell.remove_prefix(slash + 2);
  }
  return text += cell;
}

std::unexpected<Error> refuse(const Column& column, const Unfit& unfit) {
  const std::string message = fmt::format("{}: {}", column.name, unfit.what);
  return std::unexpected(Error{Category::validation, std::string(unfit.type), message, message});
}

}  // namespace

std::vector<const Column*> columns_of(const Shape& shape, const Table& table) {
  std::vector<const Column*> columns;
  std::size_t computed = 0;
  for (const Column& column : table.columns) {
    if (column.fill == Fill::constant || (column.fill == Fill::computed && shape[computed++] == '1'))
      columns.push_back(&column);
  }
  return columns;
}

Lines::Lines(std::shared_ptr<const Table> table, const Options& options)
    : table_(std::move(table)), options_(options), speller_(options.allows_rounding), fields_(table_->columns.size()) {}

Result<> Lines::add(void* value, const ValueType& type, bool /*may_move*/) {
  if (*type.id == typeid(json::Value)) return add_object(*static_cast<const json::Value*>(value));
  if (type.encode == nullptr) fatal(usage_error, "the PostgreSQL sink takes only values that are encoded as JSON");
  const auto parsed = speller_.parser().parse(speller_.arena().copy(type.encode(value)), speller_.arena());
  if (!parsed) return invalid(fmt::format("the value is not JSON: {}", parsed.error().what), "not_an_object");
  return add_object(*parsed);
}

Result<> Lines::add_object(const json::Value& record) {
  if (!record.is(json::Kind::object)) return std::unexpected(json::not_an_object(record));
  if (Result<> matched = match_fields(record); !matched) return matched;
  Line line{.start = text_.size()};
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    const json::Value* value = fields_[index] != nullptr ? &fields_[index]->value : nullptr;
    if (value != nullptr && value->is_cell() && value->is_absent()) value = nullptr;
    if (Result<> appended = append_cell(table_->columns[index], value, line); !appended) {
      text_.shrink_to(line.start);
      return appended;
    }
  }
  if (text_.size() > line.start) text_.shrink_to(text_.size() - 1);
  text_.append('\n');
  line.size = text_.size() - line.start;
  lines_.push_back(std::move(line));
  return {};
}

Result<> Lines::match_fields(const json::Value& record) {
  std::ranges::fill(fields_, nullptr);
  std::vector<std::string> strays;
  std::size_t place = 0;
  for (const json::Member& member : record.members()) {
    const Match& match = match_at(place++, member.key.name());
    // A field of the column's exact name goes before one in another letter case.
    if (match.column && (match.is_exact || record.find(table_->columns[*match.column].name) == nullptr)) {
      if (std::exchange(fields_[*match.column], &member) != nullptr)
        return refuse(table_->columns[*match.column], {"ambiguous_field", "two fields differ only in letter case"});
    } else if (member.value.is_absent()) {
      continue;
    } else if (!options_.drops_other_fields) {
      strays.push_back("`" + shorten(printable(match.field), 100) + "`");
    } else if (options_.names_dropped_fields) {
      dropped_fields_.insert(match.field);
    }
  }
  if (strays.empty()) return {};
  constexpr std::string_view advice = "add one, or set `other_fields: drop` on the sink";
  // A field's name can be data too.
  return std::unexpected(
      Error{Category::validation, "no_column",
            fmt::format("`{}` has no column for {}; {}", table_->shown, fmt::join(strays, ", "), advice),
            fmt::format("`{}` has no column for a field; {}", table_->shown, advice)});
}

const Lines::Match& Lines::match_at(std::size_t place, std::string_view field) {
  if (place < matches_.size() && matches_[place].field == field) return matches_[place];
  if (place == matches_.size()) matches_.emplace_back();
  Match& match = matches_[place];
  match.field = field;
  match.column = table_->column_named(field);
  match.is_exact = match.column && table_->columns[*match.column].name == field;
  return match;
}

Result<> Lines::append_cell(const Column& column, const json::Value* value, Line& line) {
  const bool has_value = value != nullptr && !value->is(json::Kind::null);
  if (column.fill == Fill::generated) {
    if (!has_value || options_.drops_other_fields) return {};
    return refuse(column, {"generated_column", "the column is generated, and takes no value"});
  }
  if (!has_value && column.is_key) return refuse(column, {"missing_key", "the upsert's key is missing or null"});
  if (!has_value && column.is_version)
    return refuse(column, {"missing_version", "the upsert's version is missing or null"});
  if (column.fill == Fill::computed) {
    line.shape += value != nullptr ? '1' : '0';
    if (value == nullptr) return {};
  }
  if (has_value) {
    const Speller::Spelling text = speller_.spell(*value, column.type);
    if (!text) return refuse(column, text.error());
    if (column.is_key) line.key_hash = hash_of(*text, line.key_hash);
    line.is_doubtful |= looks_wrong(*text, column.type);
    append_escaped(*text, text_);
  } else if (value == nullptr && column.constant) {
    append_escaped(*column.constant, text_);
  } else {
    // A trigger may fill it in, even from a row that comes earlier in this batch.
    line.is_doubtful |= column.refuses_null && !table_->has_triggers;
    text_.append(null_cell);
  }
  text_.append('\t');
  return {};
}

void Lines::append_cells(std::size_t row, pq::Parameters& cells) const {
  const std::string_view line = text().substr(lines_[row].start, lines_[row].size - 1);
  for (std::size_t start = 0; start <= line.size();) {
    const std::string_view cell = line.substr(start, line.find('\t', start) - start);
    cells.push_back(cell == null_cell ? std::nullopt : std::optional(unescaped(cell)));
    start += cell.size() + 1;
  }
}

void Lines::clear() {
  lines_.clear();
  text_.clear();
  dropped_fields_.clear();
  speller_.arena().reset();
}

}  // namespace bycatch::pgsink
