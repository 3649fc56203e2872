#include "steps/fields/schema.hpp"

#include "core/time_zone.hpp"
#include "json/writer.hpp"
#include "steps/fields/checker.hpp"
#include "steps/fields/step.hpp"
#include "steps/literal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace bycatch::steps::fields {
namespace {

using enum Option::Type;

// In the order of `Type` and `Others`.
std::vector<std::string> type_names() {
  return {"any", "string", "int", "float", "decimal", "bool", "timestamp", "date", "object", "array"};
}
std::vector<std::string> others_names() { return {"keep", "drop", "reject"}; }

template <class Enum>
Enum choice_of(const Setting& setting, const std::vector<std::string>& names, Enum otherwise) {
  return setting.is_set() ? static_cast<Enum>(std::ranges::find(names, setting.text) - names.begin()) : otherwise;
}

const Option& field_option() {
  static const Option option{
      .type = object,
      .keys = {{.name = "type", .doc = "What the value is coerced to. Left out, it is `any`.", .choices = type_names()},
               {"required", boolean, "The field must be there, and be neither null nor an empty string."},
               {"default", any, "Used when the field is missing or null. For a timestamp or a date it may be `now`."},
               {.name = "aliases", .type = list, .doc = "Other names that the field comes under.", .element = any_text},
               {"min", text, "The lowest number or time; of a string or an array, the least length."},
               {"max", text, "The highest number or time; of a string or an array, the greatest length."},
               {.name = "enum", .type = list, .doc = "The values that are allowed.", .element = any_value},
               {"pattern", text,
                "An RE2 expression. It must match all of the string, unless it has its own `^` or `$`."},
               {.name = "format",
                .type = list,
                .doc = "How times are written: strptime formats such as `%d/%m/%Y`, or `unix`, `unix_ms`, `unix_us`.",
                .element = any_text},
               {"timezone", text, "The zone of times that name none, such as `Europe/Paris`. Left out, it is UTC."},
               {.name = "decimal_mark",
                .doc = "The decimal mark of numbers in strings. Naming it also allows thousands separators.",
                .choices = {".", ","}},
               {.name = "fields",
                .type = map,
                .doc = "The fields of an object, or of each object in an array.",
                .element = field_option},
               {.name = "other_fields",
                .doc = "For this object. Left out, it is as in the enclosing one.",
                .choices = others_names()}},
      .shorthand = "type"};
  return option;
}

class Builder {
 public:
  Builder(Schema& schema, Workshop& workshop) : schema_(schema), workshop_(workshop), checker_(workshop.limits) {}

  void build_shape(const Setting& owner, const std::string& path, Others others, Shape& shape) {
    shape.path = path;
    shape.trace = workshop_.trace_of(owner["fields"].key_place);
    shape.others = choice_of(owner["other_fields"], others_names(), others);
    for (const Setting& setting : owner["fields"].children) {
      add_spelling(shape, setting.key, setting.key_place, 0);
      std::uint32_t rank = 0;
      for (const Setting& alias : setting["aliases"].children) add_spelling(shape, alias.text, alias.place, ++rank);
      shape.fields.push_back(build_field(setting, path.empty() ? setting.key : path + "." + setting.key, shape.others));
    }
    shape.index_spellings();
  }

 private:
  void add_spelling(Shape& shape, const std::string& name, Place place, std::uint32_t rank) {
    const json::Key key(schema_.text.copy(name));
    if (std::ranges::contains(shape.spellings, key, &Shape::Spelling::key)) {
      workshop_.problems.add(place, fmt::format("`{}` already names a field here", printable(name)));
    }
    shape.spellings.push_back({key, static_cast<std::uint32_t>(shape.fields.size()), rank});
  }

  Field build_field(const Setting& setting, const std::string& path, Others others) {
    Field field{.key = json::Key(schema_.text.copy(setting.key)), .path = path};
    field.trace = workshop_.trace_of(setting.key_place);
    field.type = choice_of(setting["type"], type_names(), setting["fields"].is_set() ? Type::object : Type::any);
    if (setting["type"].is_broken) return field;

    read_spelling_of_values(setting, field);
    if (applies(setting["fields"], field, {Type::object, Type::array})) {
      Field* holder = &field;
      if (field.type == Type::array) {
        field.items = std::make_unique<Field>(
            Field{.path = path + "[]", .trace = field.trace, .type = Type::object, .required = true});
        holder = field.items.get();
      }
      holder->shape = std::make_unique<Shape>();
      build_shape(setting, holder->path, others, *holder->shape);
    } else if (setting["other_fields"].is_set() && !setting["fields"].is_set()) {
      workshop_.problems.add(setting["other_fields"].key_place, "`other_fields` needs `fields` beside it");
    }
    read_rules(setting, field);
    field.required = setting["required"].boolean().value_or(false);
    read_default(setting["default"], field);
    return field;
  }

  void read_spelling_of_values(const Setting& setting, Field& field) {
    if (applies(setting["format"], field, {Type::timestamp, Type::date})) {
      for (const Setting& format : setting["format"].children) {
        if (format.text.contains("%Z")) {
          workshop_.problems.add(format.place, "%Z cannot be read, since zone abbreviations are ambiguous",
                                 "use %z for an offset, or write the abbreviation as it is and set `timezone`");
        } else if (is_time_format(format.text)) {
          field.formats.push_back(format.text);
        } else {
          workshop_.problems.add(
              format.place, format.shown() + " is not a format that gives a year, a month and a day",
              R"(write it as strptime does, such as "%d/%m/%Y %H:%M", or use unix, unix_ms or unix_us)");
        }
      }
    }
    if (const Setting& zone = setting["timezone"]; applies(zone, field, {Type::timestamp, Type::date})) {
      const auto found = find_time_zone(zone.text);
      if (!found)
        workshop_.problems.add(zone.place, zone.shown() + " is not a time zone",
                               "use a name such as Europe/Paris, or an offset such as +02:00");
      field.zone = found.value_or(field.zone);
      field.has_zone = true;
    }
    if (applies(setting["decimal_mark"], field, {Type::integer, Type::floating, Type::decimal})) {
      field.decimal_mark = setting["decimal_mark"].text[0];
    }
  }

  void read_rules(const Setting& setting, Field& field) {
    const auto min = read_bound(setting["min"], field);
    const auto max = read_bound(setting["max"], field);
    if (min && max && min->size > max->size) workshop_.problems.add(setting["min"].place, "`min` is above `max`");

    std::unordered_set<std::string_view> allowed;
    std::vector<std::string> shown;
    if (setting["enum"].is_set() && setting["enum"].children.empty()) {
      workshop_.problems.add(setting["enum"].place, "`enum` is empty, so no value would pass");
    }
    for (const Setting& choice : setting["enum"].children) {
      const auto value = coerced(choice, field, "enum");
      if (!value) continue;
      allowed.insert(schema_.text.copy(checker_.identity(field, *value)));
      shown.push_back(choice.is_secret ? "(secret)" : json::to_string(*value));
    }
    field.min = min;
    field.max = max;
    field.allowed = std::move(allowed);
    field.allowed_shown = shorten(fmt::to_string(fmt::join(shown, ", ")), 200);

    if (const Setting& pattern = setting["pattern"]; applies(pattern, field, {Type::string})) {
      field.pattern = std::make_unique<RE2>(pattern.text, RE2::Quiet);
      field.pattern_is_anchored =
          pattern.text.starts_with('^') || (pattern.text.ends_with('$') && !pattern.text.ends_with("\\$"));
      if (!field.pattern->ok()) {
        workshop_.problems.add(pattern.place, "`pattern` is not a valid RE2 expression",
                               pattern.is_secret ? "" : field.pattern->error());
        field.pattern.reset();
      }
    }
    field.has_rules = field.min || field.max || !field.allowed.empty() || field.pattern;
  }

  std::optional<Field::Bound> read_bound(const Setting& setting, const Field& field) {
    if (!applies(
            setting, field,
            {Type::integer, Type::floating, Type::decimal, Type::timestamp, Type::date, Type::string, Type::array})) {
      return std::nullopt;
    }
    const bool is_time = field.type == Type::timestamp || field.type == Type::date;
    const Field number{.type = Type::decimal};
    const Field& like = is_time ? field : number;
    const auto value = coerced(setting, like, setting.key);
    if (!value) return std::nullopt;
    return Field::Bound{json::Decimal(schema_.text.copy(checker_.measure(like, *value))),
                        setting.is_secret ? "(secret)" : std::string(value->text())};
  }

  void read_default(const Setting& setting, Field& field) {
    field.counter = schema_.counters.size();
    schema_.counters.push_back(setting.kind == Setting::Kind::absent ? absence_mark + field.path : field.path);
    if (setting.kind == Setting::Kind::absent || setting.is_broken) return;
    if (setting.text == "now" && (field.type == Type::timestamp || field.type == Type::date)) {
      field.falls_back_to_now = true;
    } else {
      field.fallback =
          setting.kind == Setting::Kind::null && !field.required ? json::Value() : coerced(setting, field, "default");
    }
  }

  /// A value from the pipeline file, held to the same standard as a record's.
  std::optional<json::Value> coerced(const Setting& setting, const Field& field, std::string_view key) {
    if (setting.is_broken) return std::nullopt;
    json::Value value = literal_of(setting, schema_.text);
    // `default: 1.10` and `enum: [true]` are meant as they are written.
    if (field.type == Type::string && setting.kind == Setting::Kind::scalar) {
      value = json::Value::string(schema_.text.copy(setting.text), schema_.text);
    }
    const auto problem = checker_.check_literal(field, value, schema_.text);
    if (!problem) return value;
    workshop_.problems.add(setting.place, fmt::format("`{}` cannot be {}: {}", key, setting.shown(), *problem));
    return std::nullopt;
  }

  bool applies(const Setting& setting, const Field& field, std::initializer_list<Type> types) {
    if (!setting.is_set()) return false;
    if (std::ranges::contains(types, field.type)) return true;
    std::vector<std::string> names;
    for (const Type type : types) names.push_back(type_names()[std::to_underlying(type)]);
    workshop_.problems.add(
        setting.key_place,
        fmt::format("`{}` does not apply to type {}", setting.key, type_names()[std::to_underlying(field.type)]),
        fmt::format("it needs `type` to be one of: {}", fmt::join(names, ", ")));
    return false;
  }

  Schema& schema_;
  Workshop& workshop_;
  Checker checker_;
};

}  // namespace

void Shape::index_spellings() {
  table_.assign(std::bit_ceil(spellings.size() * 8 + 1), nullptr);
  for (const Spelling& spelling : spellings) {
    std::size_t slot = spelling.key.hash() >> 8U;
    while (table_[slot & (table_.size() - 1)] != nullptr) ++slot;
    table_[slot & (table_.size() - 1)] = &spelling;
  }
}

const Shape::Spelling* Shape::find_loosely(std::string_view name) const {
  const auto fold = [](char c) { return c == ' ' || c == '-' ? '_' : to_lower(c); };
  name = trim(name);
  for (const Spelling& spelling : spellings) {
    if (std::ranges::equal(spelling.key.name(), name, {}, fold, fold)) return &spelling;
  }
  return nullptr;
}

std::vector<Option> options() {
  return {{.name = "fields",
           .type = map,
           .doc = "Declares fields by name, then coerces and checks them.",
           .element = field_option},
          {.name = "other_fields",
           .doc = "What happens to fields that are not declared.",
           .fallback = "keep",
           .choices = others_names()}};
}

std::shared_ptr<const Schema> build_schema(const Setting& step, Workshop& workshop) {
  auto schema = std::make_shared<Schema>();
  Builder(*schema, workshop).build_shape(step, "", Others::keep, schema->record);
  return schema;
}

}  // namespace bycatch::steps::fields
