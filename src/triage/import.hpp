#pragma once

#include "triage/desk.hpp"

namespace bycatch::triage {

struct ImportFile {
  std::string path;        ///< JSON Lines, a JSON array or CSV, perhaps compressed; `-` is standard input.
  std::string format{};    ///< `json` or `csv`. Left empty, it follows from the name.
  std::string encoding{};  ///< Left empty, it is UTF-8.
  std::int64_t skip_rows = 0;
  /// Gives the content of a source that is no file.
  std::function<void(const std::function<void(std::string_view)>& take)> fetch{};
};

struct Imported {
  std::int64_t added = 0;
  std::int64_t known = 0;     ///< The store has, or once had, these.
  std::int64_t resolved = 0;  ///< Left out, since nothing remains to be done about them.
  std::int64_t bad = 0;
};

/// Adds the good rows of a file as open letters, and tells `on_bad_row` of each other one. The store must exist.
Imported import_file(Desk& desk, const ImportFile& file,
                     const std::function<void(std::int64_t line, const std::string& why)>& on_bad_row);

}  // namespace bycatch::triage
