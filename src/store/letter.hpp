#pragma once

#include "core/buffer.hpp"

#include <bycatch/detail/failed.hpp>
#include <bycatch/ledger.hpp>

namespace bycatch {

/// A stored dead letter.
struct Letter {
  std::int64_t id = 0;
  detail::Failed failed;
  std::optional<Time> resolved_at{};
  std::optional<std::string> resolution{};
};

/// Which dead letters. All its parts must hold.
struct LetterFilter {
  std::vector<std::int64_t> ids{};
  std::optional<std::string> group{};  ///< A fingerprint, or its beginning.
  std::optional<std::string> step{};
  std::optional<std::string> category{};
  std::optional<Time> since{};
  bool with_resolved = false;
  std::optional<std::int64_t> limit{};
};

/// Whether all of a blob is text, and so can be shown as it is.
bool is_text(const Blob& blob);
/// Gives a blob in pieces that can be joined: of whole characters if `as_text`, and otherwise of base64.
void read_as_text(const Blob& blob, bool as_text, const std::function<void(std::string_view)>& take);

/// `[{"name": ..., "value": ...}]`, with `value_base64` for a value that is not text.
std::string headers_json(const std::vector<Header>& headers);
std::string ledger_json(const Ledger& ledger);

}  // namespace bycatch
