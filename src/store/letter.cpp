#include "store/letter.hpp"

#include "core/text.hpp"
#include "json/number.hpp"
#include "json/writer.hpp"

#include <fmt/format.h>

namespace bycatch {
namespace {

/// Reads a blob in pieces whose lengths `usable` chooses; the rest of each is put before the next.
template <class Usable, class Take>
void read_aligned(const Blob& blob, Usable usable, Take take) {
  std::string held;
  blob.read([&](std::string_view piece) {
    held += piece;
    const std::size_t length = usable(held);
    take(std::string_view(held).substr(0, length));
    held.erase(0, length);
  });
  if (!held.empty()) take(held);
}

/// Holds back the last character, which may be incomplete.
std::size_t before_last_character(std::string_view text) {
  std::size_t length = text.empty() ? 0 : text.size() - 1;
  while (length > 0 && text.size() - length < 4 && is_utf8_continuation(text[length])) --length;
  return length;
}

}  // namespace

std::optional<std::int64_t> partition_number(const Stream& stream) {
  const std::string_view name = stream.partition;
  const std::size_t bracket = name.rfind('[');
  if (bracket == std::string_view::npos || !name.ends_with(']') || !name.substr(0, bracket).ends_with(stream.topic))
    return std::nullopt;
  return json::to_int64(name.substr(bracket + 1, name.size() - bracket - 2));
}

std::string place_of(const detail::Failed& failed) {
  const std::optional<std::int64_t> partition = partition_number(*failed.stream);
  return fmt::format("{}{}:{}", printable(failed.stream->topic), partition ? fmt::format("[{}]", *partition) : "",
                     failed.position);
}

std::uint64_t record_size(const detail::Failed& failed) {
  return failed.rare().blob ? failed.rare().blob->size() : failed.raw.size();
}

std::string record_bytes(const detail::Failed& failed, std::size_t max_bytes) {
  std::string bytes = failed.raw.substr(0, max_bytes);
  if (const auto& blob = failed.rare().blob)
    blob->read([&](std::string_view piece) { bytes += piece.substr(0, max_bytes - bytes.size()); });
  return bytes;
}

void replace_record(detail::Failed& failed, std::string bytes) {
  failed.raw = std::move(bytes);
  if (failed.rare().blob) failed.edit_rare().blob.reset();
}

bool is_text(const Blob& blob) {
  bool all_text = true;
  read_aligned(blob, before_last_character, [&](std::string_view piece) { all_text = all_text && is_text(piece); });
  return all_text;
}

void read_as_text(const Blob& blob, bool as_text, const std::function<void(std::string_view)>& take) {
  if (as_text) {
    read_aligned(blob, before_last_character, take);
  } else {
    read_aligned(
        blob, [](std::string_view bytes) { return bytes.size() / 3 * 3; },
        [&](std::string_view piece) { take(base64_encode(piece)); });
  }
}

std::string ledger_json(const Ledger& ledger) {
  Buffer out;
  json::ObjectWriter object(out);
  Ledger::for_each_count([&](const char* name, auto count) { object.integer(name, ledger.*count); });
  object.close();
  return std::string(out.view());
}

}  // namespace bycatch
