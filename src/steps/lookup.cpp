#include "steps/lookup.hpp"

#include "io/file_system.hpp"
#include "json/number.hpp"
#include "json/value_type.hpp"
#include "steps/errors.hpp"
#include "steps/field_path.hpp"
#include "steps/lookup_table.hpp"
#include "steps/rule.hpp"

#include <fmt/format.h>

#include <mutex>

namespace bycatch::steps {
namespace {

using json::Kind;
using json::Value;

/// Keys are compared as text, so that the number 42 finds the CSV cell `42`. Null and containers are no keys.
std::optional<std::string_view> key_text(const Value& value, json::Parser& parser, Arena& arena) {
  if (value.is(Kind::string)) return value.is_absent() ? std::nullopt : std::optional(parser.decode(value, arena));
  if (value.is(Kind::boolean)) return value.text();
  if (!value.is(Kind::number)) return std::nullopt;
  const json::Decimal number(value.text());
  const bool needs_respelling = !number.is_plain_integer() && number.is_whole() && number.magnitude() <= 100;
  return needs_respelling ? arena.copy(number.whole_digits()) : value.text();
}

/// What all threads of one step share.
struct Lookup {
  std::string file;
  std::string column;
  Rule match;
  std::optional<FieldPath> into;
  std::string on_missing;
  RecordReader read_rows;

  std::mutex mutex;
  std::optional<LookupTable> table;

  /// When the run starts, since checking a file reads no data.
  const LookupTable& load() {
    const std::scoped_lock lock(mutex);
    if (!table) table = read_table();
    return *table;
  }

  LookupTable read_table() const {
    LookupTable rows;
    json::Parser parser;
    Arena arena;
    Buffer text;
    std::string name = column;
    std::size_t number = 0;
    read_rows([&](const Result<Value>& row) {
      if (!row) fatal("lookup_table", "the lookup table cannot be read: " + row.error().message);
      ++number;
      if (!row->is(Kind::object)) fatal("lookup_table", fmt::format("row {} of {} is not an object", number, file));
      if (row->find(name) == nullptr) name = spelling_in(*row, number);
      arena.reset();
      const auto key = key_text(*row->find(name), parser, arena);
      if (!key) fatal("lookup_table", fmt::format("row {} of {} has no value for the key `{}`", number, file, column));
      text.clear();
      json::write(with_nulls_for_empty_cells(*row, arena), text);
      rows.add(*key, text.view());
      return true;
    });
    if (std::pair<std::size_t, std::size_t> conflict; !rows.seal(conflict)) {
      fatal("lookup_table", fmt::format("rows {} and {} of {} differ, but have the same `{}`", conflict.first,
                                        conflict.second, file, column));
    }
    return rows;
  }

  std::string spelling_in(const Value& row, std::size_t number) const {
    std::vector<std::string> names;
    for (const json::Member& member : row.members()) {
      if (to_lower(trim(member.key.name())) == to_lower(column)) return std::string(member.key.name());
      names.emplace_back(member.key.name());
    }
    fatal("lookup_table",
          fmt::format("row {} of {} has no column `{}`; {}", number, file, column, suggest(column, names)));
  }

  static Value with_nulls_for_empty_cells(const Value& row, Arena& arena) {
    std::optional<ObjectEditor> editor;
    for (const auto& [key, value] : row.members()) {
      if (!value.is_cell() || !value.text().empty()) continue;
      if (!editor) editor.emplace(row, 0, arena);
      editor->set(key, Value());
    }
    return editor ? editor->value() : row;
  }
};

class Worker final : public StepWorker {
 public:
  Worker(std::shared_ptr<Lookup> lookup, const Limits& limits) : lookup_(std::move(lookup)), rules_(limits) {}

  void setup() override { table_ = &lookup_->load(); }

  void process(Batch& batch) override {
    rules_.begin(batch);
    batch.for_each([&](Item& item) { start_search(batch, item); });
    for (const Search& search : searches_) table_->prefetch_row(search.hash);
    for (const Search& search : searches_) {
      const auto row = table_->find(search.key, search.hash);
      row ? join(batch, *search.item, *row) : miss(batch, *search.item, search.key);
    }
    searches_.clear();
  }

 private:
  struct Search {
    Item* item;
    std::string_view key;
    std::uint64_t hash;
  };

  void start_search(Batch& batch, Item& item) {
    if (!json::value_of(item).is(Kind::object))
      return batch.fail(item, json::not_an_object(json::value_of(item), lookup_->match.trace));
    auto wanted = rules_.evaluate(lookup_->match, item);
    if (!wanted) return batch.fail(item, std::move(wanted.error()));
    const Value value = wanted->value_or(Value());
    if (value.is(Kind::array) || value.is(Kind::object)) {
      const std::string message = fmt::format("`match` must give a string or a number, not {}", name_of(value.kind()));
      return batch.fail(item, value_free_error("wrong_type", message, lookup_->match.trace));
    }
    const auto key = key_text(value, rules_.parser(), batch.arena());
    key ? searches_.push_back({&item, *key, table_->prefetch_slot(*key)}) : miss(batch, item, "null");
  }

  void join(Batch& batch, Item& item, std::string_view row_text) {
    const Value row = rules_.parser().parse(row_text, batch.arena()).value();
    ObjectEditor record(json::value_of(item), row.members().size() + 1, batch.arena());
    if (lookup_->into) {
      if (Result<> placed = lookup_->into->set(record, row, batch.arena()); !placed)
        return batch.fail(item, std::move(placed.error()));
    } else {
      // A join must not lose what the record has.
      for (const auto& [key, value] : row.members()) {
        const json::Member* const own = record.find(key);
        if (own == nullptr || own->value.is_absent()) record.set(key, value);
      }
    }
    json::replace(batch, item, record.value());
  }

  void miss(Batch& batch, Item& item, std::string_view key) const {
    if (lookup_->on_missing == "keep") return batch.pass(item);
    if (lookup_->on_missing == "filter") return batch.filter(item);
    const std::string pattern = fmt::format("{} has no row with this `{}`", lookup_->file, lookup_->column);
    batch.fail(item, {.type = "not_found",
                      .message = pattern + ": " + shorten(key, 60),
                      .pattern = pattern,
                      .trace = lookup_->match.trace});
  }

  std::shared_ptr<Lookup> lookup_;
  RuleRunner rules_;
  const LookupTable* table_ = nullptr;
  std::vector<Search> searches_;
};

Step make(const Setting& step, Workshop& workshop) {
  const Setting& given = step["lookup"];
  const Setting& file = given["file"];
  if (file.is_set() && !FileSystem().info(workshop.resolve(file.text)))
    workshop.problems.add(file.place, "there is no file " + file.shown());
  const auto lookup = std::make_shared<Lookup>(
      file.text, given["key"].text, Rule::compile(given["match"], "", workshop),
      given["into"].is_set() ? std::optional(FieldPath(given["into"].text)) : std::nullopt, given["on_missing"].text,
      file.is_set() ? workshop.open_side_file(file, workshop) : nullptr);
  return {.make_worker = [lookup, limits = workshop.limits] { return std::make_unique<Worker>(lookup, limits); }};
}

}  // namespace

StepComponent lookup_component() {
  using enum Option::Type;
  return {
      {{.name = "lookup",
        .type = object,
        .doc = "Joins a side table, which is read into memory when the run starts.",
        .keys = {{"file", text, "The table: CSV or JSON, by its extension.", true},
                 {"key", text, "The column to search. No two different rows may share a value in it.", true},
                 {"match", text, "A rule that gives the value to search for.", true},
                 {"into", text, "The field that gets the row. Left out, the record gets those columns that it lacks."},
                 {.name = "on_missing",
                  .doc = "What happens to a record with no row.",
                  .fallback = "fail",
                  .choices = {"fail", "keep", "filter"}}}}},
      make};
}

}  // namespace bycatch::steps
