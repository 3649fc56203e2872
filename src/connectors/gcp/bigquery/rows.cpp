#include "connectors/gcp/bigquery/rows.hpp"

#include "connectors/gcp/sender.hpp"
#include "core/calendar.hpp"
#include "core/text.hpp"
#include "json/number.hpp"
#include "json/value_type.hpp"

#include <fmt/format.h>

#include <bit>

namespace bycatch::gcp::bigquery {
namespace {

constexpr std::int64_t seconds_in_day = 86'400;

std::unexpected<Error> refuse(const Column& column, const char* type, std::string_view what) {
  return unfit(type, fmt::format("{}: {}", column.path, what));
}

std::unexpected<Error> mismatch(const Column& column, std::string_view wanted) {
  return refuse(column, "wrong_type",
                fmt::format("a column of the type {} takes {}", Field::Type_Name(column.type), wanted));
}

std::unexpected<Error> would_round(const Column& column) {
  return refuse(column, "would_round",
                "the column would round it; round it in a step, or set `rounding: allow` on the sink");
}

}  // namespace

Result<RowWriter::Row> RowWriter::write(const json::Value& record, const Column& table, Arena& arena) {
  if (!record.is(json::Kind::object)) return std::unexpected(json::not_an_object(record));
  arena_ = &arena;
  nulls_.clear();
  return write_struct(record, table).transform([&](std::string bytes) { return Row{std::move(bytes), nulls_}; });
}

Result<std::vector<const json::Value*>> RowWriter::match(const json::Value& object, const Column& parent) const {
  std::vector<const json::Value*> values(parent.parts.size());
  for (const auto& [key, value] : object.members()) {
    const auto found = parent.part_named.find(to_lower(key.name()));
    if (found != parent.part_named.end()) {
      if (std::exchange(values[found->second], &value) != nullptr)
        return refuse(parent.parts[found->second], "ambiguous_field", "two fields differ only in letter case");
    } else if (!value.is_absent() && !options_.drops_other_fields) {
      // A field's name can be data too.
      const auto text = [&](std::string_view field) {
        return fmt::format("`{}` has no column for {}; add one, or set `other_fields: drop` on the sink",
                           options_.shown(), field);
      };
      const std::string path = parent.path + (parent.path.empty() ? "" : ".") + shorten(printable(key.name()), 100);
      return std::unexpected(
          Error{Category::validation, "no_column", text("`" + path + "`"), text("a field"), "rejected"});
    }
  }
  return values;
}

Result<std::string> RowWriter::write_struct(const json::Value& object, const Column& parent) {
  const Result<std::vector<const json::Value*>> values = match(object, parent);
  if (!values) return std::unexpected(values.error());
  Fields fields;
  for (std::size_t index = 0; index < parent.parts.size(); ++index) {
    const Column& column = parent.parts[index];
    const json::Value* const value = (*values)[index];
    const bool is_null = value != nullptr && value->is(json::Kind::null);
    if (value != nullptr && !value->is_absent()) {
      if (Result<> added = add_column(*value, column, static_cast<int>(index) + 1, fields); !added)
        return std::unexpected(added.error());
    } else if (column.mode == Field::REQUIRED && (is_null || !column.has_default)) {
      return refuse(column, "missing_field", "the column is required");
    } else if (is_null && column.has_default && parent.path.empty()) {
      nulls_.push_back(column.name);
    }
  }
  std::string bytes;
  fields.SerializeToString(&bytes);
  return bytes;
}

Result<> RowWriter::add_column(const json::Value& given, const Column& column, int number, Fields& fields) {
  json::Value value = given;
  // A CSV cell has no type, so where a structure is wanted it is JSON text.
  if (value.is_cell() && (column.mode == Field::REPEATED || !column.parts.empty() || column.type == Field::JSON)) {
    const auto parsed = parser_.parse(arena_->copy(parser_.decode(value, *arena_)), *arena_);
    if (!parsed) return refuse(column, "wrong_type", "its cell is not JSON");
    value = *parsed;
  }
  if (column.mode != Field::REPEATED) return add_value(value, column, number, fields);
  if (!value.is(json::Kind::array)) return refuse(column, "wrong_type", "a repeated column takes an array");
  for (const json::Value& element : parser_.elements(value, *arena_)) {
    if (element.is(json::Kind::null) && column.type != Field::JSON)
      return refuse(column, "null_element", "BigQuery's arrays cannot hold null");
    if (Result<> added = add_value(element, column, number, fields); !added) return added;
  }
  return {};
}

Result<> RowWriter::add_value(const json::Value& value, const Column& column, int number, Fields& fields) {
  if (column.type == Field::STRUCT || column.type == Field::RANGE) {
    if (!value.is(json::Kind::object))
      return mismatch(column, column.type == Field::RANGE ? "an object with `start` and `end`" : "an object");
    return write_struct(value, column).transform([&](std::string_view bytes) {
      fields.AddLengthDelimited(number, bytes);
    });
  }
  const bool is_string = value.is(json::Kind::string);
  const bool is_json_text = column.type == Field::JSON || value.is(json::Kind::object) || value.is(json::Kind::array);
  const std::string_view text =
      is_json_text ? arena_->copy(json::to_string(value)) : (is_string ? parser_.decode(value, *arena_) : value.text());
  switch (column.type) {
    case Field::INT64:
    case Field::DOUBLE:
    case Field::NUMERIC:
    case Field::BIGNUMERIC: return add_number(trim(text), column, number, fields);
    case Field::TIMESTAMP:
    case Field::DATE:
    case Field::DATETIME:
    case Field::TIME: return add_time(trim(text), column, number, fields);
    case Field::BOOL: {
      const std::string word = to_lower(trim(text));
      if (word != "true" && word != "false") return mismatch(column, "true or false");
      fields.AddVarint(number, word == "true" ? 1 : 0);
      return {};
    }
    case Field::BYTES: {
      const std::optional<std::string> bytes = is_string ? base64_decode(text) : std::nullopt;
      if (!bytes) return mismatch(column, "base64");
      fields.AddLengthDelimited(number, std::string_view(*bytes));
      return {};
    }
    default: fields.AddLengthDelimited(number, text); return {};
  }
}

Result<> RowWriter::add_number(std::string_view text, const Column& column, int number, Fields& fields) const {
  if (!json::is_number(text)) return mismatch(column, "a number");
  const json::Decimal decimal(text);
  const auto out_of_range = [&] {
    return refuse(column, "out_of_range", "the column cannot hold a number of that size");
  };
  if (column.type == Field::DOUBLE) {
    const std::optional<double> nearest = json::to_double(text);
    if (!nearest) return out_of_range();
    if (!options_.allows_rounding && !json::survives_as<double>(text)) return would_round(column);
    fields.AddFixed64(number, std::bit_cast<std::uint64_t>(*nearest));
    return {};
  }
  constexpr int widest_number = 39;
  if (decimal.magnitude() > widest_number) return out_of_range();
  if (column.type == Field::INT64) {
    if (!decimal.is_whole()) return mismatch(column, "a whole number");
    const std::optional<std::int64_t> integer = json::to_int64(decimal.whole_digits());
    if (!integer) return out_of_range();
    fields.AddVarint(number, *integer);
    return {};
  }
  if (!options_.allows_rounding && decimal.places() > column.places) return would_round(column);
  fields.AddLengthDelimited(number, decimal.rounded(column.places));
  return {};
}

Result<> RowWriter::add_time(std::string_view text, const Column& column, int number, Fields& fields) const {
  const std::string whole = (column.type == Field::TIME ? "1970-01-01T" : "") + std::string(text);
  const std::optional<IsoTime> time = parse_iso_time(whole);
  if (!time || !time->instant().in_years_1_to_9999())
    return refuse(column, "not_a_time", "it is not an ISO 8601 date or time; a `fields` step can read other formats");
  if (column.type != Field::TIMESTAMP && time->offset_seconds.value_or(0) != 0)
    return refuse(column, "has_offset", "the column would drop its offset from UTC");
  const Instant instant = time->instant();
  const std::string_view fraction = time->fraction.substr(0, time->fraction.find_last_not_of('0') + 1);
  const bool is_kept = column.type == Field::DATE ? instant.seconds % seconds_in_day == 0 && fraction.empty()
                                                  : std::ssize(fraction) <= column.places;
  if (!is_kept && !options_.allows_rounding) return would_round(column);

  if (column.type == Field::DATE) {
    fields.AddVarint(number, std::chrono::floor<std::chrono::days>(instant.time()).time_since_epoch().count());
  } else if (column.type == Field::TIMESTAMP && !column.is_fine_timestamp()) {
    fields.AddVarint(number, instant.time().time_since_epoch().count());
  } else {
    std::string spelled = format_utc(instant.seconds, fraction.substr(0, column.places));
    if (column.type != Field::TIMESTAMP) spelled.pop_back();
    if (column.type == Field::TIME) spelled.erase(0, spelled.find('T') + 1);
    fields.AddLengthDelimited(number, std::move(spelled));
  }
  return {};
}

}  // namespace bycatch::gcp::bigquery
