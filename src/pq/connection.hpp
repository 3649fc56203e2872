#pragma once

#include "core/secrets.hpp"
#include "pq/refusal.hpp"
#include "pq/rows.hpp"

#include <expected>
#include <optional>
#include <vector>

namespace bycatch::pq {

/// Whether libpq can read this URL, or list of `key=value`. Its own reason is not given, since that quotes the text.
bool is_valid_url(const std::string& url);

/// In text form; nothing is NULL.
using Parameters = std::vector<std::optional<std::string>>;

/// As libpq takes them. They point into the parameters.
std::vector<const char*> pointers_to(const Parameters& parameters);

/// A session in UTF-8, for one thread at a time. Its commits are durable, and both ends notice within about half a
/// minute that the other's machine is gone. A fault that may pass is thrown as a setback, and any other as fatal.
class Connection {
 public:
  /// `subject` begins each error message: "the PostgreSQL store".
  Connection(const std::string& url, std::string subject);

  /// One statement, with `$1` and so on.
  Rows run(const std::string& sql, const Parameters& parameters = {}) { return checked(attempt(sql, parameters)); }
  std::expected<Rows, Refusal> attempt(const std::string& sql, const Parameters& parameters = {});
  /// Several statements in one round trip. Gives the result of the last.
  Rows run_script(const std::string& sql) { return checked(outcome_of(PQ(exec)(handle(), sql.c_str()))); }

  /// For calls of libpq that this class lacks, such as those of COPY. It takes the result over, which may be null.
  std::expected<Rows, Refusal> outcome_of(PGresult* result) const;
  /// After a call that gave no result.
  Refusal last_refusal() const;
  Rows checked(std::expected<Rows, Refusal> outcome) const;
  [[noreturn]] void fail(const Refusal& refusal) const;

  /// As an identifier, in quotes.
  std::string quoted(std::string_view name) const;
  bool is_lost() const { return PQ(status)(handle()) != CONNECTION_OK; }
  PGconn* handle() const { return connection_.get(); }

 private:
  std::string masked(const char* text) const;

  std::string subject_;
  std::unique_ptr<Secrets> secrets_ = std::make_unique<Secrets>();
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
};

}  // namespace bycatch::pq
