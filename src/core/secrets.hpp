#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace bycatch {

/// Texts that must not be shown, even when a server or a program echoes them. Thread-safe.
class Secrets {
 public:
  /// Texts of under four bytes are left out, since they would be found everywhere.
  void add(std::string_view secret);
  /// For tokens that come and go. Only the latest few dozen are remembered.
  void add_passing(std::string_view secret);

  /// The start of the text, with `***` for each secret in it, whether plain, percent-encoded or escaped as in JSON.
  std::string mask(std::string_view text, std::size_t max_bytes = std::string_view::npos) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> lasting_;
  std::deque<std::string> passing_;
};

}  // namespace bycatch
