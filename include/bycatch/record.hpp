#pragma once

#include <bycatch/error.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bycatch {

struct Header {
  std::string name;
  std::optional<std::string> value;
  bool operator==(const Header&) const = default;
};

/// As a last header, this stands for a message with no value at all, so that it stays one wherever its headers go.
inline constexpr const char* tombstone_header = "__bycatch.tombstone";

/// What a message carries beside its bytes. A dead letter keeps it.
struct Envelope {
  std::optional<std::string> key{};
  std::vector<Header> headers{};

  bool marks_tombstone() const { return !headers.empty() && headers.back().name == tombstone_header; }
};

/// Bytes that are shared, or too many to hold in memory. Immutable.
class Blob {
 public:
  virtual ~Blob() = default;
  virtual std::uint64_t size() const = 0;
  /// Gives all the bytes in order, in pieces of any length.
  virtual void read(const std::function<void(std::string_view)>& take) const = 0;
};

/// Where a run of records comes from.
struct Stream {
  std::string partition{};  ///< The unit that has a checkpoint and a ledger: a file, or a topic's partition.
  std::string topic{};      ///< The dead letter's `source_topic`.
  std::string context{};    ///< What decoding needs besides a record's bytes, such as a CSV header.
  bool operator==(const Stream&) const = default;
};

namespace detail {
struct Failed;
}

/// What few records have.
struct RecordExtras {
  std::shared_ptr<const Envelope> envelope{};
  /// The source already knows that the record is bad. It fails in the first step.
  std::optional<Error> defect{};
  /// All the bytes of a record that is too large to hold.
  std::shared_ptr<const Blob> blob{};
  /// For a retry or a replay: how it failed before.
  std::shared_ptr<const detail::Failed> earlier{};
};

/// One input, as the source read it. A view into its chunk.
struct Record {
  std::string_view bytes;
  std::int64_t position = 0;  ///< The line, offset or index.
  const RecordExtras* extras = nullptr;
};

}  // namespace bycatch
