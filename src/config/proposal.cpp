#include "config/proposal.hpp"

#include "config/spellings.hpp"
#include "core/calendar.hpp"
#include "json/number.hpp"
#include "json/texts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace bycatch::config {
namespace {

constexpr std::size_t max_records = 10'000;
constexpr std::size_t max_fields = 500;
constexpr int max_depth = 4;

std::string_view type_of(const json::Value& value) {
  const std::string_view text = value.text();
  // A cell such as `00501` is no JSON number, and so stays a string.
  if (value.is(json::Kind::number) || (value.is_cell() && json::is_number(text)))
    return json::Decimal(text).is_plain_integer() ? "int" : "float";
  if (value.is(json::Kind::boolean) || (value.is_cell() && (to_lower(text) == "true" || to_lower(text) == "false")))
    return "bool";
  if (value.is(json::Kind::object)) return "object";
  if (value.is(json::Kind::array)) return "array";
  const auto time = parse_iso_time(text);
  return time ? (time->has_time ? "timestamp" : "date") : "string";
}

/// What the sample says of one field.
struct Seen {
  std::string name;
  std::size_t with_value = 0;
  std::set<std::string_view> types;
  Spellings spellings;
  std::vector<Seen> members;

  void add(const json::Value& value, int depth) {
    if (value.is_absent()) return;
    types.insert(type_of(value));
    spellings.add(value);
    if (!value.is(json::Kind::string) || !value.text().empty()) ++with_value;
    if (!value.is(json::Kind::object) || depth == max_depth) return;
    for (const json::Member& member : value.members()) {
      auto seen = std::ranges::find(members, member.key.name(), &Seen::name);
      if (seen == members.end() && members.size() == max_fields) continue;
      if (seen == members.end()) seen = members.insert(seen, {std::string(member.key.name())});
      seen->add(member.value, depth + 1);
    }
  }

  /// The narrowest type that takes all that was seen.
  std::string_view type() const {
    using Types = std::set<std::string_view>;
    if (types.size() == 1) return *types.begin();
    if (types == Types{"int", "float"}) return "float";
    if (types == Types{"date", "timestamp"}) return "timestamp";
    return types.empty() || types.contains("object") || types.contains("array") ? "any" : "string";
  }

  /// Of a field with no fields of its own.
  std::string as_yaml(std::size_t records) const {
    Spellings::Fits fits = type() == "string" ? spellings.fits() : Spellings::Fits();
    if (type() == "float" && spellings.point_may_group_thousands()) fits = Spellings::both_marks();
    const auto& [spelling, rival] = fits;
    // Text loses nothing, whichever is meant.
    const std::string keys =
        !rival.empty() ? "type: string" : (spelling.empty() ? fmt::format("type: {}", type()) : spelling);
    std::string out = fmt::format("{{{}{}}}", keys, with_value == records ? ", required: true" : "");
    if (with_value != records) out += fmt::format("  # has a value in {} of {}", with_value, records);
    if (!rival.empty()) out += fmt::format("  # the sample fits both `{}` and `{}`", spelling, rival);
    return out;
  }

  std::string members_as_yaml(std::size_t indent) const {
    std::string out;
    const std::string space(indent, ' ');
    for (const Seen& member : members) {
      out += space + yaml_scalar(member.name);
      if (member.type() == "object" && !member.members.empty()) {
        out += fmt::format(":\n{0}  required: {1}\n{0}  fields:\n{2}", space, member.with_value == with_value,
                           member.members_as_yaml(indent + 4));
      } else {
        out += ": " + member.as_yaml(with_value) + "\n";
      }
    }
    return out;
  }
};

}  // namespace

std::string yaml_scalar(std::string_view text) {
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '/'; };
  if (!text.empty() && std::ranges::all_of(text, is_plain) && to_lower(text) != "null") return std::string(text);
  return json::string_text(text);
}

std::string propose_fields(const RecordReader& sample, std::size_t indent) {
  Seen records;
  sample([&](const Result<json::Value>& record) {
    if (record && record->is(json::Kind::object)) records.add(*record, 0);
    return records.with_value < max_records;
  });
  if (records.members.empty()) fatal(usage_error, "the sample holds no record with a field");
  return records.members_as_yaml(indent);
}

}  // namespace bycatch::config
