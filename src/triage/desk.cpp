#include "triage/desk.hpp"

#include "core/text.hpp"
#include "store/sql/run_settings.hpp"
#include "triage/letter_rule.hpp"

#include <fmt/format.h>

namespace bycatch::triage {

bool Filter::narrows() const {
  return !selection.ids.empty() || selection.group || selection.step || selection.category || selection.since ||
         !where.empty();
}

Desk::Desk(FileSystem& files, StateAddress state, Options options)
    : files_(files), folder_(files, std::move(state)), options_(std::move(options)) {
  pipeline_name_ = sql::pipeline_name(database());
  Redactions redactions = sql::saved_redactions(database());
  for (const auto& [field, spellings] : options_.redactions) redactions[field].insert_range(spellings);
  redactor_.emplace(options_.reveal ? Redactions() : redactions);
}

sql::Database& Desk::database() {
  if (!database_) database_ = folder_.connect();
  if (!database_) database_ = empty_store();
  return *database_;
}

void Desk::for_each(const Filter& filter, const sql::TakeLetter& take) {
  for_each_exact(filter, Letters::as_selected, [&](Letter& letter) {
    redactor().mask(letter);
    return take(letter);
  });
}

std::optional<Letter> Desk::find(std::int64_t id) {
  std::optional<Letter> found;
  for_each({{.ids = {id}, .with_resolved = true}}, [&](Letter& letter) {
    found = std::move(letter);
    return false;
  });
  return found;
}

void Desk::for_each_exact(const Filter& filter, Letters letters, const sql::TakeLetter& take) {
  sql::Scope scope{filter.selection, letters, filter.after_id};
  if (filter.where.empty()) return sql::read_letters(database(), scope, take);

  LetterRules rules(pipeline_name_, Clock().now());
  const cel::Program rule = rules.compile(filter.where, "--where");
  std::int64_t left = std::exchange(scope.selection.limit, {}).value_or(INT64_MAX);
  std::int64_t errors = 0;
  std::string first_error;
  sql::read_letters(database(), scope, [&](Letter& letter) {
    if (left == 0) return false;
    rules.bind(letter);
    const Result<bool> matches = rules.test(rule);
    if (!matches && errors++ == 0) first_error = fmt::format("letter {}: {}", letter.id, matches.error().pattern);
    return !matches.value_or(false) || (take(letter) && --left > 0);
  });
  if (errors > 0) {
    options_.notify(fmt::format("--where could not be evaluated on {}, which it therefore leaves out ({})",
                                count_text(errors, "letter"), first_error));
  }
}

LetterSet Desk::select(const Filter& filter, Letters letters) {
  if (filter.where.empty()) return sql::select_letters(database(), {filter.selection, letters, filter.after_id});
  LetterSet set;
  for_each_exact(filter, letters, [&](const Letter& letter) {
    insert(set, letter.id);
    return true;
  });
  return set;
}

}  // namespace bycatch::triage
