#include "console/console.hpp"

#include "console/overview.hpp"
#include "console/own_command.hpp"
#include "console/page.hpp"
#include "core/random_id.hpp"
#include "core/text.hpp"
#include "json/number.hpp"
#include "json/writer.hpp"
#include "triage/changes.hpp"
#include "triage/export.hpp"
#include "triage/pointer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace bycatch::console {
namespace {

constexpr std::size_t max_edit_bytes = 1UZ << 20;
constexpr std::size_t max_letter_bytes = 256UZ << 10;
constexpr const char* json_lines = "application/x-ndjson";
constexpr const char* plain_text = "text/plain; charset=utf-8";

struct Route {
  std::string_view path;
  bool changes;
  std::vector<std::string> words;
};
const std::array<Route, 11> routes{{
    {"/api/status", false, {"status"}},
    {"/api/groups", false, {"dlq", "groups", "--limit=200"}},
    {"/api/list", false, {"dlq", "list", "--limit=20"}},
    {"/api/dry-run", true, {"dlq", "replay", "--dry-run"}},
    {"/api/replay", true, {"dlq", "replay"}},
    {"/api/cancel-replay", true, {"dlq", "replay", "--cancel"}},
    {"/api/discard", true, {"dlq", "discard"}},
    {"/api/undo-edit", true, {"dlq", "edit", "--undo"}},
    {"/api/pause", true, {"pause"}},
    {"/api/resume", true, {"resume"}},
    {"/api/update", true, {"update"}},
}};

std::string random_token() { return random_id() + random_id(); }

/// Takes as long wherever the first difference is.
bool is_same_secret(std::string_view given, std::string_view secret) {
  unsigned difference = given.size() == secret.size() ? 0 : 1;
  for (std::size_t at = 0; at < std::min(given.size(), secret.size()); ++at) difference |= given[at] ^ secret[at];
  return difference == 0;
}

/// With any port, since a tunnel may change that.
bool is_loopback(std::string_view host) {
  const std::size_t colon = host.rfind(':');
  if (colon != std::string_view::npos && std::ranges::all_of(host.substr(colon + 1), is_digit))
    host = host.substr(0, colon);
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

std::int64_t id_in(const web::Request& request) {
  const auto id = json::to_int64(request.parameter("id"));
  if (!id) fatal(usage_error, "`id` must be a number");
  return *id;
}

/// An error without the advice that is for a command line.
std::string for_the_page(std::string_view error) {
  if (error.contains("--running-steps"))
    return "The file has changed since the pipeline started, so nothing was replayed. Press Update first.";
  if (error.contains("add --reveal")) return "This record has masked values, so it cannot be edited here.";
  std::string text;
  for (const auto range : std::views::split(error, '\n')) {
    std::string_view line(range);
    if (line.starts_with("error: ")) line.remove_prefix(std::string_view("error: ").size());
    if (!line.contains(": bycatch ")) text.append(line.substr(0, line.find("; --reveal"))) += '\n';
  }
  return std::string(trim(text));
}

}  // namespace

Console::Console(Subject subject, int port)
    : subject_(std::move(subject)), token_(random_token()), server_(max_edit_bytes) {
  server_.get("/", guarded(&Console::page));
  server_.get("/api/overview", guarded(&Console::overview));
  server_.get("/api/letter", guarded(&Console::letter));
  server_.post("/api/edit", guarded(&Console::edit));
  for (const Route& route : routes) {
    const std::string path(route.path);
    route.changes ? server_.post(path, guarded(&Console::command)) : server_.get(path, guarded(&Console::command));
  }
  url_ = fmt::format("http://127.0.0.1:{}/?token={}", server_.start("127.0.0.1", port), token_);
}

web::Server::Handler Console::guarded(web::Response (Console::*handler)(const web::Request&)) {
  return [this, handler](const web::Request& request) {
    web::Response response;
    try {
      const std::optional<std::string> objection = objection_to(request);
      response = objection ? web::Response{403, plain_text, *objection} : (this->*handler)(request);
    } catch (const Exception& exception) {
      response = {exception.error().type == usage_error ? 400 : 500, plain_text, for_the_page(exception.what())};
    }
    response.headers.insert({{"Cache-Control", "no-store"},
                             {"X-Content-Type-Options", "nosniff"},
                             {"Referrer-Policy", "same-origin"},
                             {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"}});
    return response;
  };
}

/// The host shuts out a site whose name has been pointed at loopback, and the origin any other site.
std::optional<std::string> Console::objection_to(const web::Request& request) const {
  const std::string host = request.header("host");
  if (!is_loopback(host)) return "the console answers only under a loopback address\n";
  if (request.headers.contains("origin") && request.header("origin") != "http://" + host)
    return "the console answers only its own page\n";
  if (!is_same_secret(request.parameter("token"), token_))
    return "open the address that `bycatch ui` printed, with its token\n";
  return std::nullopt;
}

web::Response Console::page(const web::Request& /*request*/) {
  const std::string nonce = random_token();
  return {
      200,
      "text/html; charset=utf-8",
      page_with(nonce),
      {{"Content-Security-Policy",
        fmt::format("default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; connect-src 'self'; img-src "
                    "data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
                    nonce)}}};
}

web::Response Console::overview(const web::Request& request) {
  triage::Desk desk = subject_.open_desk();
  const std::int64_t minutes =
      std::clamp<std::int64_t>(json::to_int64(request.parameter("minutes")).value_or(60), 1, 7L * 24 * 60);
  return {200, json_lines,
          overview_json(observe::StateFiles(desk.files(), desk.folder().path()), std::chrono::minutes(minutes))};
}

web::Response Console::letter(const web::Request& request) {
  triage::Desk desk = subject_.open_desk();
  std::optional<Letter> letter = desk.find(id_in(request));
  if (!letter) return {404, plain_text, "there is no such dead letter"};
  triage::cut_to_fit(*letter, desk.pipeline_name(), max_letter_bytes, desk.folder().store_path());
  Buffer text;
  triage::write_letter(*letter, desk.pipeline_name(), text, [] {});

  Buffer out;
  json::ObjectWriter object(out);
  object.json("letter", trim(text.view()));
  if (const auto pointer = triage::point_at_fault(*letter)) {
    constexpr std::array parts = {"record", "edit", "element"};
    json::ObjectWriter(object.key("fault"))
        .text("part", parts.at(std::to_underlying(pointer->part)))
        .integer("offset", static_cast<std::int64_t>(pointer->offset))
        .integer("length", static_cast<std::int64_t>(pointer->length))
        .close();
  }
  object.json("is_whole", letter->is_redacted || !letter->whole_at.empty() ? "false" : "true").close();
  return {200, json_lines, std::string(out.view())};
}

web::Response Console::edit(const web::Request& request) {
  triage::Desk desk = subject_.open_desk();
  // This refuses a masked record, whose masks would take the place of its values.
  if (triage::bytes_to_edit(desk, id_in(request)) != request.body) triage::edit(desk, id_in(request), request.body);
  return {200, json_lines, "{}"};
}

web::Response Console::command(const web::Request& request) {
  std::vector<std::string> words = std::ranges::find(routes, request.path, &Route::path)->words;
  std::unique_lock one_replay(replay_mutex_, std::defer_lock);
  if (request.path == "/api/replay" && !one_replay.try_lock()) return {409, plain_text, "a replay is under way"};
  words.emplace_back("--json");
  for (const char* option : {"group", "id", "after"}) {
    if (!request.parameters.contains(option)) continue;
    // Joined to its option, and of these characters alone, a value can be nothing but a value.
    const std::string value = request.parameter(option);
    if (value.empty() || !std::ranges::all_of(value, [](char c) { return is_digit(c) || is_letter(c); }))
      fatal(usage_error, fmt::format("`{}` is not valid", option));
    words.push_back(fmt::format("--{}={}", option, value));
  }
  if (request.parameters.contains("all")) words.emplace_back("--all");
  words.append_range(subject_.file_arguments);
  const Ending ending = run_own_command(words);
  // A replay that has to wait for a paused pipeline is queued all the same, and reports so.
  constexpr int paused = 3;
  if (ending.code == 0 || (ending.code == paused && !ending.out.empty())) return {200, json_lines, ending.out};
  return {400, plain_text, for_the_page(ending.errors)};
}

}  // namespace bycatch::console
