// The Storage Write API cannot create a table, so this is the one call to BigQuery's REST API.

#include "connectors/gcp/bigquery/letter_table.hpp"

#include "connectors/gcp/bigquery/connector.hpp"
#include "connectors/gcp/credentials.hpp"
#include "connectors/http/errors.hpp"
#include "connectors/http/transfer.hpp"
#include "connectors/http/url.hpp"

#include <fmt/format.h>
#include <google/cloud/oauth2/access_token_generator.h>
#include <nlohmann/json.hpp>

namespace bycatch::gcp::bigquery {
namespace {

std::string letter_table_json(const Options& options) {
  nlohmann::json table{
      {"tableReference", {{"projectId", options.project}, {"datasetId", options.dataset}, {"tableId", options.table}}},
      {"description", "Copies of Bycatch's dead letters, and of their resolutions."},
      {"timePartitioning", {{"type", "DAY"}, {"field", "failed_at"}}}};
  table["clustering"]["fields"] = std::vector{"pipeline_name", "error_type"};
  for (const std::string& name : options.letter_columns)
    table["schema"]["fields"].push_back({{"name", name}, {"type", type_of_letter_column(name)}, {"mode", "NULLABLE"}});
  return table.dump();
}

std::string access_token() {
  check_named_credentials();
  const auto token =
      google::cloud::oauth2::MakeAccessTokenGenerator(*google::cloud::MakeGoogleDefaultCredentials())->GetToken();
  if (!token) fatal("no_credentials", fmt::format("no access token could be had: {}", how_to_log_in));
  return token->token;
}

}  // namespace

void create_letter_table(const Options& options) {
  const bool is_emulated = !options.emulator.empty() || !options.rest_emulator.empty();
  if (is_emulated && options.rest_emulator.empty())
    fatal(usage_error,
          fmt::format("the table {} does not exist, and creating it needs `rest_emulator`", options.shown()));
  http::Request request{"POST",
                        fmt::format("{}/bigquery/v2/projects/{}/datasets/{}/tables",
                                    is_emulated ? "http://" + options.rest_emulator : "https://bigquery.googleapis.com",
                                    http::percent_encode(options.project), http::percent_encode(options.dataset)),
                        {http::header_line("Content-Type", "application/json")},
                        letter_table_json(options)};
  if (!is_emulated) request.headers.push_back(http::header_line("Authorization", "Bearer " + access_token()));
  const http::Reply reply = http::send(request);
  constexpr int exists_already = 409;
  if (reply.is_success() || reply.status == exists_already) return;
  const Error error = http::error_of(reply, {"BigQuery"}, {});
  const bool may_pass = error.category == Category::retryable || error.category == Category::outage;
  fatal(may_pass ? setback_error : "refused",
        fmt::format("cannot create the table {}{} ({})", options.shown(),
                    may_pass ? "" : ": its dataset must exist, and this account needs roles/bigquery.dataEditor on it",
                    error.message));
}

}  // namespace bycatch::gcp::bigquery
