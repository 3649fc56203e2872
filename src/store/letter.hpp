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
  /// What a replay runs in place of the record.
  std::optional<std::string> edit{};
  std::optional<Time> edited_at{};
  // Only of a copy.
  bool is_redacted = false;
  std::string whole_at{};  ///< If the copy was cut: the store that has all of it.
};

/// Of a stream that is a topic's partition, and so is named `TOPIC[N]`.
std::optional<std::int64_t> partition_number(const Stream& stream);
/// `deals.jsonl:7`, or `deals[3]:7`.
std::string place_of(const detail::Failed& failed);

std::uint64_t record_size(const detail::Failed& failed);
/// The record's bytes, or only the first of them.
std::string record_bytes(const detail::Failed& failed, std::size_t max_bytes = SIZE_MAX);
/// Puts other bytes in place of the record's.
void replace_record(detail::Failed& failed, std::string bytes);

/// Whether all of a blob is text, and so can be shown as it is.
bool is_text(const Blob& blob);
/// Gives a blob in pieces that can be joined: of whole characters if `as_text`, and otherwise of base64.
void read_as_text(const Blob& blob, bool as_text, const std::function<void(std::string_view)>& take);

std::string ledger_json(const Ledger& ledger);

}  // namespace bycatch
