#include "connectors/postgres/connector.hpp"

#include "connectors/postgres/sink.hpp"
#include "core/text.hpp"
#include "options/tables.hpp"
#include "pq/connection.hpp"

#include <algorithm>

namespace bycatch::pgsink {
namespace {

using enum Option::Type;

void check_name(const Setting& name, const std::string& option, Problems& problems) {
  if (name.is_set() && (name.text.empty() || !is_text(name.text)))
    problems.add(name.place, "`" + option + "` must be a name");
}

std::shared_ptr<Sink> build(const Setting& settings, Workshop& workshop) {
  const Setting& postgres = settings["postgres"];
  const Setting& upsert = postgres["upsert"];
  Problems& problems = workshop.problems;
  if (postgres["url"].is_set() && !pq::is_valid_url(postgres["url"].text)) {
    problems.add(postgres["url"].place, "`url` is not a PostgreSQL URL",
                 "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with odd characters percent-encoded");
  }
  check_name(postgres["table"], "table", problems);
  check_name(upsert["version"], "version", problems);

  // The store keeps the whole letter, so a table of copies need have only the columns that its readers want.
  const bool drops_unasked = workshop.builds_letter_target && !postgres["other_fields"].is_set();
  Options options{.url = postgres["url"].text,
                  .table = postgres["table"].text,
                  .version = upsert["version"].is_set() ? upsert["version"].text : "",
                  .drops_other_fields = drops_unasked || postgres["other_fields"].text == "drop",
                  .names_dropped_fields = drops_unasked,
                  .allows_rounding = postgres["rounding"].text == "allow"};
  for (const Setting& column : upsert["key"].children) {
    check_name(column, "key", problems);
    options.key.push_back(column.text);
  }
  if (upsert["key"].is_set() && options.key.empty()) problems.add(upsert["key"].place, "`key` is empty");
  if (!options.version.empty() && std::ranges::count(options.key, options.version) > 0)
    problems.add(upsert["version"].place, "`version` cannot be a part of `key`");
  return make_sink(std::move(options));
}

}  // namespace

SinkComponent sink_component() {
  const Option upsert{
      .name = "upsert",
      .type = object,
      .doc = "Replaces the row that has the same key.",
      .keys = {{.name = "key",
                .type = list,
                .doc = "One or more columns, with a unique index on them.",
                .required = true,
                .element = any_text},
               {"version", text, "A row is replaced only if this column rises. Left out, the last record wins."}}};
  return {{{.name = "postgres",
            .type = object,
            .doc = "Writes each record as a row, in transactions.",
            .keys = {{"url", text, "`postgresql://USER:PASSWORD@HOST:PORT/DATABASE`", true},
                     {"table", text, "`TABLE` or `SCHEMA.TABLE`. It must exist.", true},
                     upsert,
                     other_fields_option(),
                     rounding_option()}}},
          build};
}

}  // namespace bycatch::pgsink
