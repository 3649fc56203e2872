#include "triage/pointer.hpp"

#include "core/text.hpp"
#include "json/number.hpp"
#include "triage/record_codec.hpp"

#include <ranges>

namespace bycatch::triage {
namespace {

constexpr std::size_t max_searched_bytes = 16UZ << 20;

/// Follows `items[2].price`.
const json::Value* value_at(const json::Value& from, std::string_view path, RecordCodec& codec) {
  if (path.starts_with('.')) path.remove_prefix(1);
  if (path.empty()) return &from;
  if (from.is(json::Kind::array) && path.starts_with('[') && path.contains(']')) {
    const std::size_t end = path.find(']');
    const std::span<const json::Value> elements = codec.parser().elements(from, codec.arena());
    const std::int64_t index = json::to_int64(path.substr(1, end - 1)).value_or(-1);
    return index >= 0 && index < std::ssize(elements) ? value_at(elements[index], path.substr(end + 1), codec)
                                                      : nullptr;
  }
  if (!from.is(json::Kind::object)) return nullptr;
  if (const json::Value* const whole = from.find(path)) return whole;
  const std::size_t end = path.find_first_of(".[");
  const json::Value* const inner = end != 0 && end != std::string_view::npos ? from.find(path.substr(0, end)) : nullptr;
  return inner != nullptr ? value_at(*inner, path.substr(end), codec) : nullptr;
}

/// `fields` reports `PATH: problem; PATH: problem`.
std::optional<Pointer> point_at_field(Pointer::Part part, const json::Value& record, std::string_view message,
                                      RecordCodec& codec) {
  const std::string_view bytes = codec.last_bytes();
  for (const auto piece : std::views::split(message, std::string_view("; "))) {
    const std::string_view problem(piece);
    const std::size_t colon = problem.find(": ");
    if (colon == 0 || colon == std::string_view::npos) continue;
    const json::Value* const value = value_at(record, problem.substr(0, colon), codec);
    if (value == nullptr) continue;
    // A value whose text had to be changed is no view of the record.
    const auto offset =
        reinterpret_cast<std::uintptr_t>(value->text().data()) - reinterpret_cast<std::uintptr_t>(bytes.data());
    if (offset <= bytes.size()) return Pointer{part, offset, std::max(value->text().size(), 1UZ)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Pointer> point_at_fault(const Letter& letter) {
  using enum Pointer::Part;
  const detail::Failed& failed = letter.failed;
  RecordCodec codec;
  if (const auto value = failed.element ? codec.decode(*failed.element) : std::nullopt)
    return point_at_field(element, *value, failed.message, codec);

  const bool edit_has_run = letter.edit && letter.edited_at < failed.failed_at;
  if (!edit_has_run && record_size(failed) > max_searched_bytes) return std::nullopt;
  const Pointer::Part part = edit_has_run ? edit : record;
  const std::string bytes = edit_has_run ? *letter.edit : record_bytes(failed);
  if (const auto value = codec.decode(bytes, *failed.stream))
    return point_at_field(part, *value, failed.message, codec);

  if (letter.is_redacted || failed.cause->reason != "undecodable") return std::nullopt;
  if (!is_utf8(bytes)) return Pointer{part, valid_utf8_prefix(bytes)};
  if (is_csv(*failed.stream)) return std::nullopt;
  const auto parsed = codec.parser().parse(codec.last_bytes(), codec.arena());
  if (parsed || !parsed.error().offset) return std::nullopt;
  return Pointer{part, std::min(*parsed.error().offset, bytes.size())};
}

}  // namespace bycatch::triage
