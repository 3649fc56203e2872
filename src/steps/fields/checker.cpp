#include "steps/fields/checker.hpp"

#include "core/calendar.hpp"
#include "json/value_type.hpp"
#include "steps/field_path.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

namespace bycatch::steps::fields {
namespace {

using json::Kind;
using json::Member;
using json::Value;

constexpr std::size_t max_message_bytes = 16UZ << 10;

std::string shown(const Value& value) {
  if (value.is(Kind::array) || value.is(Kind::object)) return std::string(name_of(value.kind()));
  std::string text = shorten(value.text(), 60);
  return value.is(Kind::string) ? '"' + text + '"' : text;
}

std::string_view with_article(Type type) {
  constexpr std::array names = {"anything", "a string",    "an int", "a float",   "a decimal",
                                "a bool",   "a timestamp", "a date", "an object", "an array"};
  return names[std::to_underlying(type)];
}

}  // namespace

void Checker::begin(Arena& arena, Time now) {
  arena_ = &arena;
  now_ = now;
  now_value_.reset();
}

bool Checker::check(const Shape& shape, Value& record) {
  problems_ = 0;
  defaults_used_.clear();
  if (record.is(Kind::object)) [[likely]]
    return check_object(shape, record);
  error_ = json::not_an_object(record, shape.trace);
  return false;
}

bool Checker::check_object(const Shape& shape, Value& object) {
  const std::size_t problems_before = problems_;
  const std::size_t count = shape.fields.size();
  auto* const matches = arena_->allocate<Match>(count);
  std::uninitialized_value_construct_n(matches, count);
  std::size_t others = match_members(shape, object, matches);
  if (others != 0) others -= match_loosely(shape, object, matches);

  auto* const declared = arena_->allocate<Member>(count);
  std::size_t present = 0;
  bool changed = false;
  for (std::size_t index = 0; index < count; ++index) {
    const Field& field = shape.fields[index];
    const Member* const member = matches[index].member;
    Member& result = *std::construct_at(declared + present, field.key);
    if (!check_field(field, member, result.value)) {
      if (member == nullptr && others != 0 && shape.others == Others::drop) defaults_used_.push_back(field.counter);
      continue;
    }
    ++present;
    changed = changed || member == nullptr || matches[index].rank != 0 || !result.value.is_same_view(member->value);
  }
  if (shape.others == Others::reject && others != 0) reject_others(shape, object, matches);
  if (problems_ != problems_before) return false;

  if (shape.others != Others::keep) {
    object = Value::object({declared, present});
  } else if (changed) {
    object = with_others(shape, object, matches, {declared, present});
  }
  return true;
}

/// Returns how many members go by no declared name.
std::size_t Checker::match_members(const Shape& shape, const Value& object, Match* matches) {
  std::size_t others = 0;
  for (const Member& member : object.members()) {
    const Shape::Spelling* const spelling = shape.find(member.key);
    if (spelling == nullptr) {
      ++others;
      continue;
    }
    Match& match = matches[spelling->field];
    if (match.member == nullptr ||
        std::pair(member.value.is_absent(), spelling->rank) < std::pair(match.member->value.is_absent(), match.rank)) {
      match = {&member, spelling->rank};
    }
  }
  return others;
}

/// Finds `Amount` for a missing `amount`, which would otherwise get its default in silence. Returns how many it found.
std::size_t Checker::match_loosely(const Shape& shape, const Value& object, Match* matches) {
  constexpr std::uint32_t loose_rank = UINT32_MAX;
  std::uint64_t missing_lengths = 0;
  for (const Shape::Spelling& spelling : shape.spellings) {
    if (matches[spelling.field].member == nullptr) missing_lengths |= 1ULL << (spelling.key.name().size() % 64);
  }
  if (missing_lengths == 0) return 0;
  std::size_t found = 0;
  for (const Member& member : object.members()) {
    const std::string_view name = trim(member.key.name());
    if ((missing_lengths >> (name.size() % 64) & 1U) == 0 || shape.find(member.key) != nullptr) continue;
    const Shape::Spelling* const spelling = shape.find_loosely(name);
    if (spelling == nullptr) continue;
    Match& match = matches[spelling->field];
    if (match.member == nullptr) {
      match = {&member, loose_rank};
      ++found;
    } else if (match.rank == loose_rank) {
      const Field& field = shape.fields[spelling->field];
      report(field.path, field.trace, "ambiguous_field", "two keys could be this field",
             fmt::format("`{}` and `{}`", match.member->key.name(), member.key.name()));
    }
  }
  return found;
}

/// Returns whether the field has a value to write.
inline bool Checker::check_field(const Field& field, const Member* member, Value& value) {
  if (member != nullptr && !member->value.is_absent()) [[likely]] {
    value = member->value;
    return check_value(field, value);
  }
  if (field.fallback || field.falls_back_to_now) {
    defaults_used_.push_back(field.counter);
    if (field.fallback) {
      value = *field.fallback;
    } else if (field.type == Type::date) {
      value = time_value(field, now_, *arena_);
    } else {
      value = now_value_ ? *now_value_ : now_value_.emplace(time_value(field, now_, *arena_));
    }
    return true;
  }
  if (field.required) {
    report(field.path, field.trace, "missing_field",
           member != nullptr ? "required, but null" : "required, but missing");
  }
  return member != nullptr;
}

/// The object with each declared field in the place where it was found, or else at the end.
Value Checker::with_others(const Shape& shape, const Value& object, const Match* matches,
                           std::span<const Member> declared) {
  const std::span<const Member> before = object.members();
  auto* const members = arena_->allocate<Member>(before.size() + declared.size());
  Member* end = std::uninitialized_copy(before.begin(), before.end(), members);
  auto result = declared.begin();
  for (std::size_t index = 0; result != declared.end(); ++index) {
    if (result->key.name().data() != shape.fields[index].key.name().data()) continue;
    const Member* place = matches[index].member;
    if (place != nullptr && matches[index].rank != 0) {
      // An alias won over a null under the field's own name. That null must not stay as a second key.
      const auto own = std::ranges::find(before, result->key, &Member::key);
      if (own != before.end()) place = &*own;
    }
    std::construct_at(place != nullptr ? members + (place - before.data()) : end++, *result++);
  }
  return Value::object({members, end});
}

void Checker::reject_others(const Shape& shape, const Value& object, const Match* matches) {
  std::string names;
  for (const Member& member : object.members()) {
    if (names.size() > 1000) break;
    const bool is_matched = std::ranges::find(matches, matches + shape.fields.size(), &member, &Match::member) !=
                            matches + shape.fields.size();
    if (is_matched || shape.find(member.key) != nullptr) continue;
    names += fmt::format("{}`{}`", names.empty() ? "" : ", ", shorten(member.key.name(), 60));
  }
  report(shape.path, shape.trace, "unknown_field", "has fields that are not declared", names);
}

bool Checker::check_value(const Field& field, Value& value) {
  if (value.is(Kind::string) && value.text().empty() && field.required) [[unlikely]] {
    report(field.path, field.trace, "missing_field", "required, but empty");
    return false;
  }
  if (field.type != Type::string || !value.is(Kind::string)) {
    const Coerced coerced = coerce(field, value);
    if (!coerced) [[unlikely]] {
      const std::string_view why = coerced.error();
      report(field, "wrong_type",
             why.empty() ? fmt::format("must be {}", with_article(field.type))
                         : fmt::format("must be {} ({})", with_article(field.type), why),
             value);
      return false;
    }
    value = *coerced;
  }
  if (field.shape && !check_object(*field.shape, value)) return false;
  if (field.items && !check_items(field, value)) return false;
  return !field.has_rules || check_rules(field, value);
}

inline Coerced Checker::coerce(const Field& field, const Value& value) {
  const auto if_it_is = [&](bool fits) { return fits ? Coerced(value) : std::unexpected(""); };
  switch (field.type) {
    case Type::any: return value;
    case Type::object: return if_it_is(value.is(Kind::object));
    case Type::array: return if_it_is(value.is(Kind::array));
    case Type::string:
      if (value.is(Kind::number) || value.is(Kind::boolean)) return Value::quoted(value.text());
      return if_it_is(value.is(Kind::string));
    case Type::boolean: return value.is(Kind::boolean) ? value : to_boolean(parser_.decode(value, *arena_));
    case Type::integer:
    case Type::floating:
    case Type::decimal: return to_number(field, value, parser_.decode(value, *arena_), *arena_);
    case Type::timestamp:
    case Type::date: return to_time(field, value, parser_.decode(value, *arena_), *arena_);
  }
  std::unreachable();
}

bool Checker::check_items(const Field& field, Value& array) {
  const std::size_t problems_before = problems_;
  const std::span<const Value> before = parser_.elements(array, *arena_);
  auto* const elements = arena_->allocate<Value>(before.size());
  for (std::size_t index = 0; index < before.size(); ++index) {
    indexes_.push_back(index);
    check_value(*field.items, *std::construct_at(elements + index, before[index]));
    indexes_.pop_back();
  }
  array = Value::array({elements, before.size()});
  return problems_ == problems_before;
}

bool Checker::check_rules(const Field& field, const Value& value) {
  const std::size_t problems_before = problems_;
  if (field.min || field.max) {
    const json::Decimal size(measure(field, value));
    const auto report_bound = [&](std::string_view side, const Field::Bound& bound) {
      const bool by_length = field.type == Type::string || field.type == Type::array;
      report(field, "out_of_range",
             fmt::format("must {} at {} {}", by_length ? "have a length of" : "be", side, bound.shown), value);
    };
    if (field.min && size < field.min->size) report_bound("least", *field.min);
    if (field.max && size > field.max->size) report_bound("most", *field.max);
  }
  if (!field.allowed.empty() && !field.allowed.contains(identity(field, value))) {
    report(field, "not_allowed", "must be one of " + field.allowed_shown, value);
  }
  if (field.pattern) {
    const std::string_view text = parser_.decode(value, *arena_);
    const auto anchor = field.pattern_is_anchored ? RE2::UNANCHORED : RE2::ANCHOR_BOTH;
    if (!field.pattern->Match({text.data(), text.size()}, 0, text.size(), anchor, nullptr, 0)) {
      report(field, "pattern_mismatch", "must match its `pattern`", value);
    }
  }
  return problems_ == problems_before;
}

std::string_view Checker::measure(const Field& field, const Value& value) {
  if (value.is(Kind::number)) return value.text();
  if (field.type == Type::string)
    return arena_->copy(std::to_string(count_code_points(parser_.decode(value, *arena_))));
  if (field.type == Type::array) return arena_->copy(std::to_string(parser_.elements(value, *arena_).size()));
  // Counted from before the year 1, so that the fraction always adds.
  const IsoTime time = parse_iso_time(value.text()).value();
  return arena_->copy(fmt::format("{}.{}0", time.local_seconds + 100'000'000'000, time.fraction));
}

std::string_view Checker::identity(const Field& field, const Value& value) {
  if (field.type == Type::string) return parser_.decode(value, *arena_);
  if (value.is(Kind::number) || field.type == Type::timestamp)
    return arena_->copy(json::Decimal(measure(field, value)).normal_form());
  return arena_->copy(
      json::to_string(value.is_escaped() ? Value::string(parser_.decode(value, *arena_), *arena_) : value));
}

std::optional<std::string> Checker::check_literal(const Field& field, Value& value, Arena& arena) {
  begin(arena, {});
  problems_ = 0;
  if (check_value(field, value)) return std::nullopt;
  const std::string prefix = field.path + ": ";
  return error_.pattern.starts_with(prefix) ? "it " + error_.pattern.substr(prefix.size()) : error_.pattern;
}

void Checker::report(const Field& field, const char* type, std::string_view problem, const Value& found) {
  report(field.path, field.trace, type, problem, shown(found));
}

void Checker::report(std::string_view path, const std::string& trace, const char* type, std::string_view problem,
                     std::string_view found) {
  if (problems_++ == 0) error_ = {.category = Category::validation, .type = type, .trace = trace};
  std::string& message = error_.message;
  if (message.size() > max_message_bytes) {
    if (!message.ends_with("; and more")) message += "; and more";
    return;
  }
  const std::string_view colon = path.empty() ? "" : ": ";
  // Each element of an array may have the same problem; the group is the same however many do.
  std::string line;
  line.reserve(path.size() + colon.size() + problem.size());
  line.append(path).append(colon).append(problem);
  if (error_.pattern.empty()) {
    error_.pattern = std::move(line);
  } else if (!error_.pattern.contains(line)) {
    error_.pattern.append("; ").append(line);
  }

  message.reserve(message.size() + path.size() + problem.size() + found.size() + 16);
  if (!message.empty()) message += "; ";
  for (const std::size_t index : indexes_) {
    const std::size_t bracket = path.find("[]");
    if (bracket == std::string_view::npos) break;
    message.append(path.substr(0, bracket + 1)).append(std::to_string(index));
    path.remove_prefix(bracket + 1);
  }
  message.append(path).append(colon).append(problem);
  if (!found.empty()) message.append(", found ").append(found);
}

}  // namespace bycatch::steps::fields
