#include "pq/connection.hpp"

#include "core/text.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <poll.h>

#include <array>

namespace bycatch::pq {
namespace {

using Owned = std::unique_ptr<PGconn, void (*)(PGconn*)>;
using Options = std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)>;

constexpr int answer_limit_ms = 10'000;

/// The server's side of the keepalives. Of the settings of `synchronous_commit`, only `off` can lose a commit.
constexpr const char* session_settings =
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; "
    "SET tcp_user_timeout = 30000; "
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// The URL overrides what stands before it.
struct Keywords {
  explicit Keywords(const std::string& url)
      : values{"bycatch", "10", "10", "5", "3", "30000", url.c_str(), "UTF8", nullptr} {}

  std::array<const char*, 9> names{"fallback_application_name",
                                   "connect_timeout",
                                   "keepalives_idle",
                                   "keepalives_interval",
                                   "keepalives_count",
                                   "tcp_user_timeout",
                                   "dbname",
                                   "client_encoding",
                                   nullptr};
  std::array<const char*, 9> values;
};

Options options_of(const std::string& url) { return {PQ(conninfoParse)(url.c_str(), nullptr), PQ(conninfoFree)}; }

/// libpq shows the code with which a server turns a client away only in a message, and only if it is asked to before
/// it connects. So this connects once more.
std::string code_of_refusal(const Keywords& keywords) {
  const Owned probe(PQ(connectStartParams)(keywords.names.data(), keywords.values.data(), 1), PQ(finish));
  if (PQ(status)(probe.get()) == CONNECTION_BAD) return "";
  PQ(setErrorVerbosity)(probe.get(), PQERRORS_SQLSTATE);
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_FAILED; step = PQ(connectPoll)(probe.get())) {
    pollfd socket{PQ(socket)(probe.get()), static_cast<short>(step == PGRES_POLLING_READING ? POLLIN : POLLOUT), 0};
    if (step == PGRES_POLLING_OK || ::poll(&socket, 1, answer_limit_ms) <= 0) return "";
  }
  const std::string_view message = PQ(errorMessage)(probe.get());
  const std::size_t colon = message.rfind(":  ");
  return colon != std::string_view::npos ? std::string(message.substr(colon + 3, 5)) : "";
}

std::string code_of_failure(const PGconn* failed, const Keywords& keywords) {
  if (PQ(connectionNeedsPassword)(failed) != 0) return "28P01";
  const PGPing ping = PQ(pingParams)(keywords.names.data(), keywords.values.data(), 1);
  if (ping == PQPING_NO_ATTEMPT) return "22023";
  return ping == PQPING_OK ? code_of_refusal(keywords) : "";
}

}  // namespace

bool is_valid_url(const std::string& url) { return !trim(url).empty() && options_of(url) != nullptr; }

std::vector<const char*> pointers_to(const Parameters& parameters) {
  std::vector<const char*> pointers;
  pointers.reserve(parameters.size());
  for (const auto& parameter : parameters) pointers.push_back(parameter ? parameter->c_str() : nullptr);
  return pointers;
}

Connection::Connection(const std::string& url, std::string subject)
    : subject_(std::move(subject)), connection_(nullptr, PQ(finish)) {
  if (!is_valid_url(url))
    fatal(usage_error, subject_ + ": its `url` is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE");
  secrets_->add(url);
  const Options options = options_of(url);
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr && std::string_view(option->dispchar) == "*") secrets_->add(option->val);
  }

  const Keywords keywords(url);
  connection_.reset(PQ(connectdbParams)(keywords.names.data(), keywords.values.data(), 1));
  if (is_lost()) fail({code_of_failure(handle(), keywords), last_refusal().message});
  PQ(setNoticeProcessor)(handle(), [](void*, const char*) {}, nullptr);
  run_script(session_settings);
}

std::expected<Rows, Refusal> Connection::attempt(const std::string& sql, const Parameters& parameters) {
  const std::vector<const char*> values = pointers_to(parameters);
  return outcome_of(PQ(execParams)(handle(), sql.c_str(), static_cast<int>(values.size()), nullptr, values.data(),
                                   nullptr, nullptr, 0));
}

std::expected<Rows, Refusal> Connection::outcome_of(PGresult* result) const {
  Rows rows(result);
  if (!rows.has_failed()) return rows;
  const auto field = [&](int code) { return masked(PQ(resultErrorField)(result, code)); };
  if (field(PG_DIAG_SQLSTATE).empty()) return std::unexpected(last_refusal());
  return std::unexpected(Refusal{field(PG_DIAG_SQLSTATE), field(PG_DIAG_MESSAGE_PRIMARY), field(PG_DIAG_MESSAGE_DETAIL),
                                 field(PG_DIAG_CONTEXT), field(PG_DIAG_COLUMN_NAME), field(PG_DIAG_CONSTRAINT_NAME)});
}

Refusal Connection::last_refusal() const {
  const std::string message = masked(PQ(errorMessage)(handle()));
  return {"", message.empty() ? "the connection was lost" : message.substr(0, message.find('\n'))};
}

Rows Connection::checked(std::expected<Rows, Refusal> outcome) const {
  if (!outcome) fail(outcome.error());
  return std::move(*outcome);
}

void Connection::fail(const Refusal& refusal) const {
  fatal(refusal.fault() == Fault::passing ? setback_error : "postgres",
        fmt::format("{}: {}", subject_, printable(refusal.message)));
}

std::string Connection::quoted(std::string_view name) const {
  const std::unique_ptr<char, void (*)(void*)> text(PQ(escapeIdentifier)(handle(), name.data(), name.size()),
                                                    PQ(freemem));
  if (!text) fail({"42602", last_refusal().message});
  return text.get();
}

std::string Connection::masked(const char* text) const { return text != nullptr ? secrets_->mask(text) : ""; }

}  // namespace bycatch::pq
