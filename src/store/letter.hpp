#pragma once

#include "core/buffer.hpp"

#include <bycatch/detail/failed.hpp>
#include <bycatch/ledger.hpp>
#include <bycatch/selection.hpp>

namespace bycatch {

/// A stored dead letter.
struct Letter {
  std::int64_t id = 0;
  detail::Failed failed;
  std::optional<Time> resolved_at{};
  std::optional<std::string> resolution{};
};

/// Whether all of a blob is text, and so can be shown as it is.
bool is_text(const Blob& blob);
/// Gives a blob in pieces that can be joined: of whole characters if `as_text`, and otherwise of base64.
void read_as_text(const Blob& blob, bool as_text, const std::function<void(std::string_view)>& take);

/// `[{"name": ..., "value": ...}]`, with `value_base64` for a value that is not text.
std::string headers_json(const std::vector<Header>& headers);
std::string ledger_json(const Ledger& ledger);

}  // namespace bycatch
