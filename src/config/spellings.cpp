#include "config/spellings.hpp"

#include "steps/fields/coerce.hpp"

#include <fmt/format.h>

namespace bycatch::config {
namespace {

namespace fields = steps::fields;

const std::vector<fields::Field>& candidates() {
  static const std::vector<fields::Field> all = [] {
    using enum fields::Type;
    std::vector<fields::Field> list;
    for (const char mark : {',', '.'}) list.push_back({.type = floating, .decimal_mark = mark});
    list.push_back({.type = date});
    list.push_back({.type = timestamp});
    for (const std::string day : {"%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y"}) {
      list.push_back({.type = date, .formats = {day}});
      for (const char* time : {" %H:%M", " %H:%M:%S"}) list.push_back({.type = timestamp, .formats = {day + time}});
    }
    return list;
  }();
  return all;
}

std::string keys_of(const fields::Field& field) {
  if (field.decimal_mark != 0) return fmt::format(R"(type: float, decimal_mark: "{}")", field.decimal_mark);
  return fmt::format("type: {}{}", field.type == fields::Type::date ? "date" : "timestamp",
                     field.formats.empty() ? "" : fmt::format(R"(, format: "{}")", field.formats.front()));
}

}  // namespace

void Spellings::add(const json::Value& value) {
  has_comma_ |= value.text().contains(',');
  has_cell_ |= value.is_cell();
  Arena arena;
  for (std::size_t index = 0; index < candidates().size(); ++index) {
    const fields::Field& field = candidates()[index];
    const auto coerce = field.decimal_mark != 0 ? fields::to_number : fields::to_time;
    if (!ruled_out_[index] && !coerce(field, value, value.text(), arena)) ruled_out_.set(index);
  }
}

Spellings::Fits Spellings::both_marks() { return {keys_of(candidates()[0]), keys_of(candidates()[1])}; }

Spellings::Fits Spellings::fits() const {
  const fields::Field* first = nullptr;
  for (std::size_t index = 0; index < candidates().size(); ++index) {
    const fields::Field& field = candidates()[index];
    // With no comma, such texts as `00501` are codes.
    if (ruled_out_[index] || (field.decimal_mark != 0 && !has_comma_)) continue;
    if (first == nullptr) {
      first = &field;
    } else if (field.type == first->type && field.formats.size() == first->formats.size()) {
      return {keys_of(*first), keys_of(field)};
    }
  }
  return {first != nullptr ? keys_of(*first) : ""};
}

}  // namespace bycatch::config
