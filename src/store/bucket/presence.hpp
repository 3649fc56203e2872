#pragma once

#include "store/bucket/replica.hpp"
#include "store/sql/mailbox.hpp"

#include <thread>

namespace bycatch::bucket {

/// While it lives, commands on other machines see that a run goes on, and the run sees what they write. It decides only
/// who is refused and who is waited for; safety rests on the log.
class Presence {
 public:
  Presence(const Home& home, std::string label);
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence();

  struct Run {
    std::string label;
    sql::Mailbox::Notices notices;
  };
  /// The run that goes on in another folder, if one does.
  static std::optional<Run> elsewhere(const Home& home);

 private:
  void show(const std::stop_token& stop);
  ObjectMarks sign();

  Replica replica_;
  std::string folder_id_;
  std::string label_;
  std::jthread thread_;
};

}  // namespace bycatch::bucket
