#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bycatch::sql {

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
  /// One of the copies that share a store.
  struct Running {
    Notices notices;
    std::string label{};
    bool leads = true;
    std::vector<std::string> partitions{};
    bool is_own = false;
  };

  virtual ~Mailbox() = default;

  /// To every copy that runs. The answer is given once all have given theirs.
  virtual std::int64_t post(std::string_view kind, std::string_view argument) = 0;
  /// Nothing if a run that began since has dropped the request.
  virtual std::optional<Answer> answer_to(std::int64_t id) = 0;
  virtual void withdraw(std::int64_t id) = 0;

  /// Drops this copy's requests and notices.
  virtual void clear() = 0;
  virtual std::optional<Request> next_after(std::int64_t id) = 0;
  virtual void answer(std::int64_t id, const std::optional<std::string>& refusal) = 0;

  /// Adds or replaces them.
  virtual void put_up(const Notices& notices) = 0;
  /// A copy has its own. A command has those of the leader, or if no copy runs, of the last one.
  virtual Notices notices() = 0;
  /// Empty unless the store is shared.
  virtual std::vector<Running> copies() { return {}; }
};

}  // namespace bycatch::sql
