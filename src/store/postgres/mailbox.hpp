#pragma once

#include "store/postgres/schema.hpp"
#include "store/sql/mailbox.hpp"

namespace bycatch::postgres {

/// Each copy has requests and notices of its own. It counts as running while its mailbox is connected.
class PostgresMailbox final : public sql::Mailbox {
 public:
  /// `own` is empty for a command.
  PostgresMailbox(const std::string& url, std::string_view pipeline_name, std::optional<Copy> own);

  std::int64_t post(std::string_view kind, std::string_view argument) override;
  std::optional<Answer> answer_to(std::int64_t id) override;
  void withdraw(std::int64_t id) override;
  void clear() override;
  std::optional<Request> next_after(std::int64_t id) override;
  void answer(std::int64_t id, const std::optional<std::string>& refusal) override;
  void put_up(const Notices& notices) override;
  Notices notices() override;
  std::vector<Running> copies() override;

 private:
  void attend();
  std::optional<std::string> shown_copy();
  Notices notices_of(std::string_view copy_id);
  const std::string& own_id() const { return own_.value().id; }

  Database database_;
  std::optional<Copy> own_;
};

}  // namespace bycatch::postgres
