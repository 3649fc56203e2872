// The options of the `http` step and sink, and what is made of them.

#include "connectors/http/connector.hpp"

#include "connectors/http/auth.hpp"
#include "connectors/http/caller.hpp"
#include "connectors/http/url.hpp"
#include "core/text.hpp"
#include "io/file_system.hpp"
#include "options/policies.hpp"
#include "steps/sending_sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>

namespace bycatch::http {
namespace {

using namespace std::chrono_literals;
using enum Option::Type;

/// Enough for an error's message, where the reply is of no other use.
constexpr std::size_t unused_reply_bytes = 1UZ << 20;

Option http_option(const char* doc, const Option& method, std::initializer_list<Option> own) {
  const Transport usual;
  Option option{
      .name = "http",
      .type = object,
      .doc = doc,
      .keys = {{"url", text, "An http or https URL. `{{ RULE }}` in its path or query is percent-encoded.", true},
               method,
               {.name = "headers", .type = map, .doc = "Values may hold `{{ RULE }}`.", .element = any_text},
               {"body", any, "A rule, or a map of names to rules, that is sent as JSON. Left out, it is the record."},
               {"timeout", duration, "For one request, from start to end.", false, duration_text(usual.timeout)},
               {"concurrency", integer, "How many requests may be under way.", false, "16", {}, 1, 4096},
               {"rate", text, "At most so many requests: `50/s`, `600/m` or `1000/h`. A bare number is per second."},
               auth_option(),
               {"ca_file", text, "A PEM file of the certificates to trust, in place of the system's."}},
      .shorthand = "url"};
  option.keys.insert(option.keys.end(), own);
  return option;
}

std::chrono::nanoseconds gap_of(const Setting& rate, Problems& problems) {
  if (!rate.is_set()) return {};
  const std::string_view given = trim(rate.text);
  double count = 0;
  const std::string_view unit = trim({std::from_chars(given.begin(), given.end(), count).ptr, given.end()});
  for (const auto& [name, period] : {std::pair("", 1s), {"/s", 1s}, {"/m", 60s}, {"/min", 60s}, {"/h", 3600s}}) {
    if (unit == name && count >= 0.001) return std::chrono::ceil<std::chrono::nanoseconds>(period / count);
  }
  problems.add(rate.place, fmt::format("`rate` must be such as 50/s, 600/m or 1000/h, not {}", rate.shown()));
  return {};
}

std::shared_ptr<Service> service_of(const Setting& owner, const TextTemplate& url, Workshop& workshop) {
  const Setting& given = owner["http"];
  const auto service = std::make_shared<Service>();
  // The filler ends a parameter, so that the fixed text on both sides of a rule is known for a secret.
  service->peer = Peer::at(url.sample("/&"), given["url"].is_secret, service->secrets);
  service->concurrency = given["concurrency"].integer().value_or(1);
  service->gap = gap_of(given["rate"], workshop.problems);
  service->errors = error_overrides_of(owner["errors"]);
  service->retry = retry_of(owner["retry"]);
  service->keeps_replies = given["into"].is_set();
  service->trace = workshop.trace_of(given.key_place);

  Transport& transport = service->transport;
  transport.timeout = given["timeout"].duration().value_or(transport.timeout);
  if (transport.timeout <= 0s) workshop.problems.add(given["timeout"].place, "`timeout` must be more than 0");
  transport.max_reply_bytes = service->keeps_replies ? given["max_reply"].size().value_or(0) : unused_reply_bytes;
  if (const Setting& file = given["ca_file"]; file.is_set()) {
    transport.ca_file = workshop.resolve(file.text);
    if (!FileSystem().info(transport.ca_file)) workshop.problems.add(file.place, "there is no file " + file.shown());
  }
  return service;
}

void note_header_secrets(const Setting& header, const TextTemplate& value, Secrets& secrets) {
  const std::string name = to_lower(header.key);
  if (!header.is_secret && (name.starts_with("accept") || name.starts_with("content-") || name == "user-agent")) return;
  const std::string fixed = value.sample(" ");
  secrets.add(trim(fixed));
  // A server may echo only the token of `Bearer TOKEN`, or of `session=TOKEN; x=y`.
  for (std::size_t start = 0, end = 0; start < fixed.size(); start = end + 1) {
    end = std::min(fixed.find_first_of(" =;,\"", start), fixed.size());
    if (start > 0 || end - start >= 8) secrets.add(std::string_view(fixed).substr(start, end - start));
  }
}

void read_headers(const Setting& given, Workshop& workshop, Service& service, RequestTemplate& request) {
  const auto is_name_character = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view("!#$%&'*+-.^_`|~").contains(c);
  };
  bool has_content_type = false;
  for (const Setting& header : given["headers"].children) {
    const std::string name = to_lower(header.key);
    TextTemplate value = TextTemplate::of_header(header, workshop);
    const auto refuse = [&](std::string_view why) {
      workshop.problems.add(header.key_place, fmt::format("`{}` {}", printable(header.key), why));
    };
    if (name.empty() || !std::ranges::all_of(name, is_name_character)) refuse("cannot name a header");
    if (name == "content-length" || name == "transfer-encoding") refuse("follows from the body, and cannot be set");
    if (name == "host" && !value.is_constant()) refuse("cannot come from a record");
    if (name == "authorization" && given["auth"].is_set()) refuse("cannot stand beside `auth`");
    has_content_type |= name == "content-type";
    request.adds_key &= name != "idempotency-key";
    note_header_secrets(header, value, service.secrets);
    if (value.is_constant()) {
      request.fixed_headers.push_back(header_line(header.key, value.sample({})));
    } else {
      request.varying_headers.emplace_back(header.key, std::move(value));
    }
  }
  if (request.has_body && !has_content_type) request.fixed_headers.emplace_back("Content-Type: application/json");
  if (auto line = read_auth(given["auth"], workshop, service)) request.fixed_headers.push_back(std::move(*line));
}

Step make_caller(const Setting& owner, Workshop& workshop) {
  const Setting& given = owner["http"];
  const Setting& body = given["body"];
  const char* const usual_method = body.is_set() ? "POST" : "GET";
  RequestTemplate request{given["method"].is_set() ? given["method"].text : usual_method,
                          TextTemplate::of_url(given["url"], workshop)};
  request.has_body = body.is_set() || request.method.starts_with('P');
  if (body.is_set()) request.body.emplace(body, workshop);
  if (body.is_set() && request.method == "HEAD") workshop.problems.add(body.key_place, "a HEAD request has no body");
  const std::shared_ptr<Service> service = service_of(owner, request.url, workshop);
  read_headers(given, workshop, *service, request);

  Recipe recipe{service, std::move(request)};
  recipe.limits = workshop.limits;
  recipe.reply_is_text = given["reply"].text == "text";
  if (given["into"].is_set()) recipe.into.emplace(given["into"].text);
  if (const Setting& batch = given["batch"]; batch.is_set()) {
    recipe.batch = batch.integer().value_or(0);
    recipe.request.has_body = true;
    if (!recipe.request.url.is_constant() || !recipe.request.varying_headers.empty())
      workshop.problems.add(batch.key_place, "with `batch`, the URL and the headers cannot hold `{{ }}`");
  }
  return calling_step(std::move(recipe));
}

}  // namespace

StepComponent step_component() {
  const Option method{.name = "method",
                      .doc = "Left out, it is POST with a `body`, and otherwise GET.",
                      .choices = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}};
  return {{http_option("Calls an API for each record.", method,
                       {{"into", text, "The field that gets the reply. Left out, the record goes on as it came."},
                        {"reply", text, "How the reply is read.", false, "json", {"json", "text"}},
                        {"max_reply",
                         size,
                         "With `into`, a longer reply makes a dead letter.",
                         false,
                         size_text(Transport().max_reply_bytes),
                         {},
                         1,
                         json::max_record_bytes}})},
          make_caller};
}

SinkComponent sink_component() {
  const Option method{"method", text, "The requests' method.", false, "POST", {"POST", "PUT", "PATCH", "DELETE"}};
  const Option batch{.name = "batch",
                     .type = integer,
                     .doc = "Sends arrays of up to so many records. Left out, each request holds one, bare.",
                     .lowest = 1,
                     .highest = 10'000};
  return {{http_option("Sends records to an API, at least once.", method, {batch})},
          [](const Setting& sink, Workshop& workshop) {
            return std::make_shared<steps::SendingSink>(make_caller(sink, workshop));
          }};
}

}  // namespace bycatch::http
