#include "store/postgres/database.hpp"

#include "core/hash.hpp"
#include "core/text.hpp"
#include "store/postgres/text.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>

#include <charconv>
#include <utility>

namespace bycatch::postgres {
namespace {

constexpr Oid bytea_type = 17;
constexpr Oid bigint_type = 20;
constexpr Oid text_type = 25;

/// Bounds the answers that libpq holds.
constexpr int max_unanswered = 1000;
constexpr int max_lock_waits = 60;
constexpr std::int32_t lock_class = 0x42594354;  // BYCT
constexpr std::string_view lock_not_available = "55P03";

// Plans are kept for the session. Each statement has an index to use, which a plan that was made for an empty table
// would pass over. The limit on idling keeps a frozen copy from holding the write lock; a lower one stays.
constexpr const char* session_settings = R"(
SET search_path = {}; SET bytea_output = hex; SET lock_timeout = '30s'; SET default_transaction_isolation = 'read committed';
SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
SELECT set_config('idle_in_transaction_session_timeout', '10s', false)
WHERE current_setting('idle_in_transaction_session_timeout')::interval NOT BETWEEN '1ms' AND '10s')";

constexpr const char* lock_for_writing =
    "BEGIN; SET LOCAL lock_timeout = '1s'; SELECT pg_advisory_xact_lock({}, {}); SET LOCAL lock_timeout = '30s'";

// The server does not count a session as idle if its client stopped in the middle of a pipeline, or stopped reading.
constexpr const char* evict_frozen_holder = R"(
SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
WHERE locktype = 'advisory' AND granted AND classid = {} AND objid = {} AND objsubid = 2 AND datname = current_database()
  AND wait_event_type = 'Client' AND state_change < now() - current_setting('idle_in_transaction_session_timeout')::interval)";

/// Numbers the parameters, and drops SQLite's hints.
std::string translated(std::string_view sql) {
  constexpr std::string_view index_hint = " INDEXED BY ";
  constexpr std::string_view conflict_hint = " OR FAIL";
  std::string out;
  for (int parameters = 0; !sql.empty();) {
    if (sql.starts_with(index_hint)) {
      sql.remove_prefix(std::min(sql.size(), sql.find(' ', index_hint.size())));
    } else if (sql.starts_with(conflict_hint)) {
      sql.remove_prefix(conflict_hint.size());
    } else {
      const bool is_parameter = sql.front() == '?';
      out += is_parameter ? '$' : sql.front();
      sql.remove_prefix(1);
      if (is_parameter && (sql.empty() || !is_digit(sql.front()))) out += std::to_string(++parameters);
    }
  }
  return out;
}

}  // namespace

void refuse_lost_session() { fatal(setback_error, "the PostgreSQL store: the connection was lost"); }

std::string schema_of(std::string_view pipeline_name) {
  constexpr std::size_t max_identifier_bytes = 63;
  std::string name = fmt::format("bycatch_{}", to_text(pipeline_name));
  if (name.size() <= max_identifier_bytes) return name;
  const std::string ending = "_" + hex_of(hash_of(pipeline_name));
  name.resize(max_identifier_bytes - ending.size());
  while (!is_utf8(name)) name.pop_back();
  return name + ending;
}

class Database::Prepared final : public sql::Statement {
 public:
  Prepared(Database& database, std::string_view sql) : database_(database), sql_(translated(sql)) {}

  void bind(int /*parameter*/, std::int64_t number) override {
    std::string bytes(sizeof number, '\0');
    for (std::size_t at = 0; at < bytes.size(); ++at)
      bytes[at] = static_cast<char>(static_cast<std::uint64_t>(number) >> (56 - 8 * at));
    add(Type::integer, std::move(bytes));
  }
  void bind(int /*parameter*/, Type type, std::string_view bytes) override {
    add(type, type == Type::bytes ? std::string(bytes) : encode_text(bytes));
  }
  void bind_null(int /*parameter*/, Type type) override { add(type, std::nullopt); }

  bool next() override {
    if (row_ < 0) {
      database_.send(*this);
      rows_ = database_.receive();
      decoded_.resize(rows_.columns());
    }
    for (auto& bytes : decoded_) bytes.reset();
    return ++row_ < rows_.count();
  }
  void run() override {
    database_.send(*this);
    if (!database_.is_in_transaction_ || database_.unanswered_ >= max_unanswered) database_.receive();
  }
  void reset() noexcept override {
    types_.clear();
    values_.clear();
    decoded_.clear();
    rows_ = pq::Rows();
    row_ = -1;
  }

  bool is_null(int column) const override { return rows_.is_null(row_, column); }
  std::int64_t integer(int column) const override {
    const std::string_view text = rows_.view(row_, column);
    std::int64_t number = text == "t" ? 1 : 0;
    std::from_chars(text.begin(), text.end(), number);
    return number;
  }
  std::string_view view(int column) const override {
    const std::string_view text = rows_.view(row_, column);
    const bool is_bytes = rows_.type(column) == bytea_type;
    if (!is_bytes && !is_encoded(text)) return text;
    std::optional<std::string>& bytes = decoded_[column];
    if (!bytes) bytes = is_bytes ? decode_bytea(text) : decode_text(text);
    return *bytes;
  }

  bool is_prepared() const { return !name_.empty(); }
  void forget() { name_.clear(); }
  // These two return whether libpq took it.
  bool send_to_prepare(PGconn* connection, std::string name) {
    name_ = std::move(name);
    return PQ(sendPrepare)(connection, name_.c_str(), sql_.c_str(), static_cast<int>(types_.size()), types_.data()) !=
           0;
  }
  bool send_to_run(PGconn* connection) const {
    const std::vector<const char*> values = pq::pointers_to(values_);
    std::vector<int> sizes;
    for (const auto& value : values_) sizes.push_back(value ? static_cast<int>(value->size()) : 0);
    const std::vector<int> binary(values.size(), 1);
    return PQ(sendQueryPrepared)(connection, name_.c_str(), static_cast<int>(values.size()), values.data(),
                                 sizes.data(), binary.data(), 0) != 0;
  }

 private:
  void add(Type type, std::optional<std::string> value) {
    const Oid unless_integer = type == Type::bytes ? bytea_type : text_type;
    types_.push_back(type == Type::integer ? bigint_type : unless_integer);
    values_.push_back(std::move(value));
  }

  Database& database_;
  std::string sql_;
  std::string name_;
  std::vector<Oid> types_;
  pq::Parameters values_;
  pq::Rows rows_;
  int row_ = -1;
  mutable std::vector<std::optional<std::string>> decoded_;  ///< By column, of this row.
};

Database::Database(std::string url, std::string_view pipeline_name)
    : url_(std::move(url)), schema_(schema_of(pipeline_name)), name_("the PostgreSQL schema " + schema_) {}

Database::~Database() = default;

void Database::connect_if_needed() {
  if (connection_ && !connection_->is_lost()) return;
  if (is_in_transaction_) refuse_lost_session();
  for (const auto& [sql, statement] : statements_) statement->forget();
  unconfirmed_.clear();
  unanswered_ = 0;
  try {
    connection_.emplace(url_, "the PostgreSQL store");
    connection_->run_script(fmt::format(fmt::runtime(session_settings), connection_->quoted(schema_)));
    if (restore_) restore_();
  } catch (...) {
    connection_.reset();
    throw;
  }
}

pq::Connection& Database::connection() {
  connect_if_needed();
  if (unanswered_ > 0) receive();
  return connection_.value();
}

sql::Statement& Database::statement(std::string_view sql) {
  // Here and not when it is sent, since what restores a session may use the same statement.
  connect_if_needed();
  auto known = statements_.find(sql);
  if (known == statements_.end()) known = statements_.emplace(sql, std::make_unique<Prepared>(*this, sql)).first;
  return *known->second;
}

void Database::send(Prepared& statement) {
  const pq::Connection& connection = connection_.value();
  const auto count = [&](bool is_sent) {
    if (!is_sent) connection.fail(connection.last_refusal());
    ++unanswered_;
  };
  if (unanswered_ == 0) PQ(enterPipelineMode)(connection.handle());
  if (!statement.is_prepared()) {
    unconfirmed_.push_back(&statement);
    count(statement.send_to_prepare(connection.handle(), fmt::format("s{}", ++names_given_)));
  }
  count(statement.send_to_run(connection.handle()));
}

pq::Rows Database::receive() {
  const pq::Connection& connection = connection_.value();
  PGconn* const handle = connection.handle();
  std::optional<pq::Refusal> first_refusal;
  pq::Rows last;
  PQ(pipelineSync)(handle);
  for (int left = std::exchange(unanswered_, 0); left > 0 && !connection.is_lost(); --left) {
    while (PGresult* const result = PQ(getResult)(handle)) {
      auto outcome = connection.outcome_of(result);
      if (outcome) last = std::move(*outcome);
      if (!outcome && !first_refusal) first_refusal = std::move(outcome.error());
      if (connection.is_lost()) break;
    }
  }
  // Outside a transaction, the commit comes with the sync.
  const bool is_synced = !connection.is_lost() && pq::Rows(PQ(getResult)(handle)).status() == PGRES_PIPELINE_SYNC &&
                         PQ(exitPipelineMode)(handle) != 0;
  const std::vector<Prepared*> unconfirmed = std::exchange(unconfirmed_, {});
  if (is_synced && !first_refusal) return last;

  for (Prepared* const statement : unconfirmed) statement->forget();
  const pq::Refusal refusal = first_refusal.value_or(connection.last_refusal());
  if (is_synced) connection.fail(refusal);
  connection_.reset();
  fatal(setback_error, "the PostgreSQL store: " + printable(refusal.message));
}

void Database::execute(const std::string& script) { connection().run_script(script); }

void Database::begin(Access access) {
  access == Access::write ? take_write_lock() : execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  is_in_transaction_ = true;
  try {
    if (access == Access::write && guard_) guard_();
  } catch (...) {
    roll_back();
    throw;
  }
}

void Database::take_write_lock() {
  pq::Connection& session = connection();
  const std::uint64_t key = hash_of(schema_) & INT32_MAX;
  const std::string lock = fmt::format(fmt::runtime(lock_for_writing), lock_class, key);
  for (int waits = 1;; ++waits) {
    const auto outcome = session.outcome_of(PQ(exec)(session.handle(), lock.c_str()));
    if (outcome) return;
    roll_back();
    if (outcome.error().sqlstate != lock_not_available || waits == max_lock_waits) session.fail(outcome.error());
    // It is refused if the holder has another role, and then the wait goes on.
    std::ignore = session.attempt(fmt::format(fmt::runtime(evict_frozen_holder), lock_class, key));
  }
}

void Database::commit() {
  query("COMMIT").run();
  if (unanswered_ > 0) receive();
  is_in_transaction_ = false;
}

void Database::roll_back() noexcept {
  is_in_transaction_ = false;
  try {
    if (connection_ && unanswered_ > 0) receive();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the caller has the error that came first
  }
  if (connection_) PQ(clear)(PQ(exec)(connection_->handle(), "ROLLBACK"));
}

std::int64_t Database::last_id(std::string_view table) {
  return integer(
             fmt::format("SELECT greatest((SELECT max(id) FROM {}), (SELECT id FROM last_ids WHERE name = ?))", table),
             table)
      .value_or(0);
}

// A sequence does not go back when a write is rolled back.
std::int64_t Database::resume_ids(std::string_view table) {
  const std::int64_t last = last_id(table);
  query("SELECT setval(pg_get_serial_sequence(?, 'id'), ? + 1, false)").bind(table, last).run();
  return last;
}

}  // namespace bycatch::postgres
