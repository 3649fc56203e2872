#include "connectors/postgres/sink.hpp"

#include "connectors/postgres/commits.hpp"
#include "connectors/postgres/errors.hpp"
#include "connectors/postgres/loader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>

namespace bycatch::pgsink {
namespace {

/// A copy that waited for ever on a frozen copy's row would never get to fence it. And each statement must see what
/// was committed before it.
constexpr const char* session_settings =
    "SET timezone = 'UTC'; SET datestyle = 'ISO'; SET extra_float_digits = 3; SET array_nulls = on; "
    "SET default_transaction_isolation = 'read committed'; "
    "SELECT set_config('lock_timeout', '10s', false) WHERE current_setting('lock_timeout') = '0'";

pq::Connection connect(const std::string& url) {
  pq::Connection connection(url, "the PostgreSQL sink");
  connection.run_script(session_settings);
  return connection;
}

struct Session {
  explicit Session(const Options& options)
      : connection(connect(options.url)), table(std::make_shared<Table>(Table::find(connection, options.table))) {}

  Commits& commits() { return commits_ ? *commits_ : commits_.emplace(connection, *table); }

  pq::Connection connection;
  std::shared_ptr<Table> table;
  std::optional<Loader> loader;
  bool is_enrolled = false;
  bool has_turn = false;

 private:
  std::optional<Commits> commits_;
};

class PostgresSink final : public Sink, Transaction {
 public:
  explicit PostgresSink(Options options) : options_(std::move(options)) {}

  Transaction* transaction() override { return this; }
  void begin(const EpochId& last) override { writer_ = last; }

  std::string open(const Context& context, const std::optional<std::string>& /*state*/) override {
    Session& own = session();
    own.table->read_columns(own.connection, options_);
    own.loader.emplace(own.connection, *own.table);
    own.commits().enrol(writer_);
    own.is_enrolled = true;
    is_in_doubt_ = false;
    table_ = own.table;
    notify_ = context.notify;
    if (!table_->is_logged && !context.is_restart)
      notify_(fmt::format("`{}` is unlogged, so a crash of the database loses its rows", table_->shown));
    return {};
  }

  std::unique_ptr<Rows> make_rows() const override { return std::make_unique<Lines>(table_, options_); }

  void write(Rows& rows, std::vector<Rejection>& rejections) override {
    const auto& lines = static_cast<const Lines&>(rows);
    try {
      if (takes_turns_ && !std::exchange(session_->has_turn, true)) call_on_turn("pg_advisory_lock");
      session_->loader->load(lines, rejections);
    } catch (const Exception& exception) {
      takes_turns_ |= exception.error().type == setback_error && !session_->connection.is_lost();
      throw;
    }
    std::vector<std::string_view> news;
    for (const std::string& field : lines.dropped_fields()) {
      if (dropped_fields_.insert(field).second) news.push_back(field);
    }
    if (!news.empty())
      notify_(
          fmt::format("`{}` has no column for these, so they are left out: {}", table_->shown, fmt::join(news, ", ")));
  }

  std::string seal(bool /*last*/) override {
    is_in_doubt_ = true;
    return {};
  }

  // An epoch with no rows needs no transaction: if it is in doubt, it can be done again.
  void commit(const EpochId& epoch) override {
    is_in_doubt_ = true;
    Statements& statements = session_->loader->statements();
    if (statements.has_transaction()) {
      statements.finish();
      session_->commits().record(epoch);
      if (const auto outcome = session_->connection.attempt("COMMIT"); !outcome)
        stop_for(outcome.error(), session_->connection);
    }
    if (std::exchange(session_->has_turn, false)) call_on_turn("pg_advisory_unlock");
  }

  void committed() override { is_in_doubt_ = false; }

  bool was_committed(const EpochId& epoch) override {
    const std::optional<std::int64_t> last = session().commits().final_epoch(epoch);
    if (!last) {
      fatal("undecided_epoch",
            fmt::format("the last run stopped in a commit, and the table `bycatch_commits` beside `{}` does not say "
                        "how that ended. Was the sink in another database or schema then?",
                        session_->table->shown));
    }
    return *last >= epoch.number;
  }

  void fence(const EpochId& writer) override { session().commits().fence(writer); }

  void close() noexcept override {
    try {
      if (session_ && session_->is_enrolled && !is_in_doubt_ && !session_->connection.is_lost()) {
        if (session_->loader->statements().has_transaction()) session_->connection.run_script("ROLLBACK");
        session_->commits().forget(writer_);
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): the next writer takes the row over, or fences it
    }
    session_.reset();
  }

 private:
  Session& session() {
    if (!session_) session_ = std::make_unique<Session>(options_);
    return *session_;
  }

  void call_on_turn(const char* function) {
    const auto outcome = session_->connection.attempt(
        fmt::format("SELECT {}(hashtext('bycatch'), hashtext($1))", function), {table_->shown});
    if (!outcome) stop_for(outcome.error(), session_->connection);
  }

  Options options_;
  /// After a deadlock. Copies that write the same rows would meet one in most epochs, unless they take turns.
  bool takes_turns_ = false;
  EpochId writer_;
  std::unique_ptr<Session> session_;
  std::shared_ptr<const Table> table_;
  std::function<void(const std::string&)> notify_;
  std::set<std::string> dropped_fields_;
  /// The store may hold a prepared epoch, which only this writer's row can settle.
  std::atomic<bool> is_in_doubt_ = false;
};

}  // namespace

std::shared_ptr<Sink> make_sink(Options options) { return std::make_shared<PostgresSink>(std::move(options)); }

}  // namespace bycatch::pgsink
