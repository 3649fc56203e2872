#pragma once

#include "store/sql/letter_reading.hpp"
#include "store/state_folder.hpp"
#include "triage/redactor.hpp"

namespace bycatch::triage {

/// Which dead letters. All its parts must hold.
struct Filter {
  Selection selection{};
  std::string where{};        ///< CEL, if not empty. It sees the exact values, also of fields that are redacted.
  std::int64_t after_id = 0;  ///< For the next page.

  /// Whether it names any letters in particular. A limit does not.
  bool narrows() const;
};

/// Where the dead letters of one pipeline are looked at and worked on, whether or not it runs. Every function of triage
/// takes one. Not thread-safe: give each thread its own.
class Desk {
 public:
  using Letters = sql::Scope::Letters;
  struct Options {
    /// Beside those that the last run noted in the store.
    Redactions redactions{};
    bool reveal = false;
    /// Never given a record's values.
    std::function<void(const std::string&)> notify = [](const std::string&) {};
  };

  /// A pipeline that has never run has no letters, and nothing is created for it.
  Desk(FileSystem& files, StateAddress state, Options options);

  /// Oldest first, masked, until `take` returns false.
  void for_each(const Filter& filter, const sql::TakeLetter& take);
  /// Open or resolved, masked. Its blob lasts until `disconnect`.
  std::optional<Letter> find(std::int64_t id);
  /// Not masked: for work on letters, never for showing them.
  void for_each_exact(const Filter& filter, Letters letters, const sql::TakeLetter& take);
  LetterSet select(const Filter& filter, Letters letters);

  FileSystem& files() { return files_; }
  const StateFolder& folder() const { return folder_; }
  const Options& options() const { return options_; }
  const std::string& pipeline_name() const { return pipeline_name_; }
  Redactor& redactor() { return redactor_.value(); }
  sql::Database& database();
  /// An SQLite connection must not be carried across a fork. `database` connects again.
  void disconnect() { database_.reset(); }

 private:
  FileSystem& files_;
  StateFolder folder_;
  Options options_;
  std::unique_ptr<sql::Database> database_;
  std::string pipeline_name_;
  std::optional<Redactor> redactor_;
};

}  // namespace bycatch::triage
