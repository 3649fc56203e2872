#pragma once

#include "store/sql/mailbox.hpp"
#include "store/sqlite/database.hpp"

namespace bycatch::sqlite {

class SqliteMailbox final : public sql::Mailbox {
 public:
  explicit SqliteMailbox(const std::string& path);

  std::int64_t post(std::string_view kind, std::string_view argument) override;
  std::optional<Answer> answer_to(std::int64_t id) override;
  void withdraw(std::int64_t id) override;
  void clear() override;
  std::optional<Request> next_after(std::int64_t id) override;
  void answer(std::int64_t id, const std::optional<std::string>& refusal) override;
  void put_up(const Notices& notices) override;
  Notices notices() override;

 private:
  Database database_;
};

}  // namespace bycatch::sqlite
