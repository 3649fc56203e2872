#include "connectors/gcp/bigquery/connector.hpp"

#include "connectors/gcp/bigquery/sink.hpp"
#include "connectors/gcp/connector.hpp"
#include "core/text.hpp"
#include "options/tables.hpp"

#include <algorithm>

namespace bycatch::gcp::bigquery {
namespace {

using enum Option::Type;

/// Takes `P.D.T`, `P:D.T` as `bq` writes it, and `projects/P/datasets/D/tables/T`. A project may hold `.` and `:`
/// itself.
std::optional<Options> parse_table(std::string name) {
  std::erase(name, '`');
  if (name.starts_with("projects/")) name.erase(0, std::string_view("projects/").size());
  for (const std::string_view word : {"/datasets/", "/tables/"}) {
    if (const std::size_t at = name.find(word); at != std::string::npos) name.replace(at, word.size(), ".");
  }
  const std::size_t last = name.rfind('.');
  const std::size_t first =
      last != std::string::npos && last > 0 ? name.find_last_of(".:", last - 1) : std::string::npos;
  if (first == std::string::npos || first == 0 || last == first + 1 || name.ends_with('.') ||
      name.find_first_of("/$") != std::string::npos || printable(name) != name) {
    return std::nullopt;
  }
  return Options{name.substr(0, first), name.substr(first + 1, last - first - 1), name.substr(last + 1)};
}

std::shared_ptr<Sink> build_sink(const Setting& settings, Workshop& workshop) {
  const Setting& bigquery = settings["bigquery"];
  const std::optional<Options> named = parse_table(bigquery["table"].text);
  if (bigquery["table"].is_set() && !named)
    workshop.problems.add(bigquery["table"].place, bigquery["table"].shown() + " is not the full name of a table",
                          "write PROJECT.DATASET.TABLE");
  Options options = named.value_or(Options());
  options.emulator = bigquery["emulator"].text;
  options.rest_emulator = bigquery["rest_emulator"].text;
  // The store keeps the whole letter, so a table of copies need have only the columns that its readers want.
  options.drops_other_fields =
      bigquery["other_fields"].is_set() ? bigquery["other_fields"].text == "drop" : workshop.builds_letter_target;
  options.allows_rounding = bigquery["rounding"].text == "allow";
  if (workshop.builds_letter_target) options.letter_columns = workshop.letter_columns;
  if constexpr (is_built) return make_sink(std::move(options));
  report_not_built(bigquery, workshop.problems);
  return nullptr;
}

}  // namespace

const char* type_of_letter_column(std::string_view name) {
  if (name.ends_with("_at")) return "TIMESTAMP";
  if (name == "id" || name == "position" || name == "partition" || name == "retry_count") return "INTEGER";
  return name == "redacted" || name == "truncated" ? "BOOLEAN" : "STRING";
}

SinkComponent sink_component() {
  return {{{.name = "bigquery",
            .type = object,
            .doc = "Writes each record as a row, with the Storage Write API.",
            .keys = {{"table", text, "`PROJECT.DATASET.TABLE`. It must exist, unless it is for dead letters.", true},
                     other_fields_option(),
                     rounding_option(),
                     emulator_option(),
                     {"rest_emulator", text, "With `emulator`: HOST:PORT of its REST API, which creates tables."}}}},
          build_sink};
}

}  // namespace bycatch::gcp::bigquery
