#pragma once

#include <bycatch/detail/failed.hpp>

#include <unordered_map>

namespace bycatch {

/// The message with its quoted text, and each word that holds a digit or an `@`, replaced by `?`.
std::string mask_values(std::string_view message);

/// Gives failures of one kind one shared `Cause`. Not thread-safe.
class Causes {
 public:
  const std::shared_ptr<const detail::Cause>& find(std::string_view step, const Error& error);

 private:
  std::unordered_map<std::string, std::shared_ptr<const detail::Cause>> known_;
  std::string key_;
};

}  // namespace bycatch
