#pragma once

#include "json/number.hpp"
#include "json/value.hpp"
#include "options/component.hpp"

#include <absl/time/time.h>
#include <re2/re2.h>

#include <unordered_set>

namespace bycatch::steps::fields {

enum class Type : std::uint8_t { any, string, integer, floating, decimal, boolean, timestamp, date, object, array };
enum class Others : std::uint8_t { keep, drop, reject };

struct Shape;

/// One declared field. Its views point into its `Schema`.
struct Field {
  struct Bound {
    json::Decimal size;
    std::string shown;
  };

  json::Key key;
  std::string path;   ///< For messages: `owner.id`.
  std::string trace;  ///< Where it is declared.
  Type type = Type::any;
  bool required = false;

  std::optional<json::Value> fallback;
  bool falls_back_to_now = false;
  std::size_t counter = 0;  ///< Of its default or, if it has none, of records that lack it.

  bool has_rules = false;  ///< Any of the next four.
  std::optional<Bound> min;
  std::optional<Bound> max;
  std::unordered_set<std::string_view> allowed;  ///< Each as `Checker::identity` gives it.
  std::unique_ptr<RE2> pattern;
  std::string allowed_shown;
  bool pattern_is_anchored = false;

  std::vector<std::string> formats;
  absl::TimeZone zone = absl::UTCTimeZone();
  bool has_zone = false;
  char decimal_mark = 0;  ///< 0 unless the user named one.

  std::unique_ptr<Shape> shape;  ///< Of an object.
  std::unique_ptr<Field> items;  ///< Of an array.
};

/// The declared fields of one object.
struct Shape {
  /// A name that a field goes by. The lowest rank that has a value wins: its own name, then its aliases.
  struct Spelling {
    json::Key key;
    std::uint32_t field = 0;
    std::uint32_t rank = 0;
  };

  std::vector<Field> fields;
  Others others = Others::keep;
  std::string path;  ///< Empty for the record.
  std::string trace;
  std::vector<Spelling> spellings;

  /// Call once `spellings` is complete.
  void index_spellings();
  const Spelling* find(const json::Key& key) const {
    for (std::size_t slot = key.hash() >> 8U;; ++slot) {
      const Spelling* const spelling = table_[slot & (table_.size() - 1)];
      if (spelling == nullptr || spelling->key == key) return spelling;
    }
  }
  /// Ignores letter case and spaces around the name, and takes a space or a hyphen for an underscore.
  const Spelling* find_loosely(std::string_view name) const;

 private:
  std::vector<const Spelling*> table_;
};

/// A `fields` step's declarations. Immutable once built.
struct Schema {
  Arena text;
  Shape record;
  std::vector<std::string> counters;
};

/// The keys of the step, and how to build its schema from them.
std::vector<Option> options();
std::shared_ptr<const Schema> build_schema(const Setting& step, Workshop& workshop);

}  // namespace bycatch::steps::fields
