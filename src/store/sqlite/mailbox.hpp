#pragma once

#include "store/sqlite/database.hpp"

namespace bycatch::sqlite {

/// How commands and a running pipeline talk: requests one way, answers and notices the other. None of it need survive a
/// power cut. A connection of its own, to a store that exists.
class Mailbox {
 public:
  struct Request {
    std::int64_t id = 0;
    std::string kind;
    std::string argument;
  };
  struct Answer {
    bool is_given = false;
    std::optional<std::string> refusal;
  };
  using Notices = std::map<std::string, std::string>;

  explicit Mailbox(const std::string& path);

  std::int64_t post(std::string_view kind, std::string_view argument);
  /// Nothing if a run that began since has dropped the request.
  std::optional<Answer> answer_to(std::int64_t id);
  void withdraw(std::int64_t id);

  /// Drops all requests and notices.
  void clear();
  std::optional<Request> next_after(std::int64_t id);
  void answer(std::int64_t id, const std::optional<std::string>& refusal);

  /// Adds or replaces them.
  void put_up(const Notices& notices);
  Notices notices();

 private:
  Database database_;
};

}  // namespace bycatch::sqlite
