#include "runner/identity.hpp"

#include "core/hash.hpp"

#include <bycatch/membership.hpp>

#include <fmt/format.h>

#include <ranges>
#include <sstream>

namespace bycatch {

std::vector<PathPart> parts_of(std::string_view path) {
  std::vector<PathPart> parts;
  for (const auto part : std::views::split(path, '\n')) {
    const std::string_view line(part);
    if (line.empty()) continue;
    const std::size_t colon = line.find(':');
    PathPart& added = parts.emplace_back(0, 0, line.substr(colon + 1));
    std::istringstream numbers{std::string(line.substr(0, colon))};
    if (colon == std::string_view::npos || !(numbers >> added.index >> added.siblings))
      throw std::invalid_argument("not a child's path");
    numbers >> std::hex >> added.hash;
  }
  return parts;
}

std::string path_of(std::uint32_t child, const Outcome& outcome, const Chain& chain) {
  if (child == 0) return {};
  const Outcome::Child& link = outcome.children[child];
  return path_of(link.parent, outcome, chain) + fmt::format("{:010} {}{}:{}\n", link.index, link.siblings,
                                                            link.hash != 0 ? " " + hex_of(link.hash) : "",
                                                            chain.steps[link.step].name);
}

std::optional<std::string_view> kept_child(const detail::Failed& pending) {
  if (pending.rare().path.empty() || !pending.element || !pending.element->starts_with(kept_child_mark))
    return std::nullopt;
  return std::string_view(*pending.element).substr(1);
}

std::uint64_t record_hash(const Stream& stream, const Record& record, std::uint64_t seed) {
  const std::string_view origin = std::string_view(stream.partition).substr(0, stream.partition.find(seat_mark));
  return hash_of(record.bytes, hash_of(origin, hash_of({}, seed) + record.position));
}

std::uint64_t child_hash(std::uint32_t child, const Outcome& outcome) {
  if (child == 0) return 0;
  const Outcome::Child& link = outcome.children[child];
  return hash_of({}, child_hash(link.parent, outcome) + link.index);
}

std::string key_for(std::string_view scope, const Stream& stream, const Record& record, std::string_view path) {
  const auto half = [&](std::uint64_t seed) {
    return record_hash(stream, record, hash_of(path, hash_of(scope, seed)));
  };
  return fmt::format("{:016x}{:016x}", half(1), half(2));
}

bool is_tombstone(const Record& record) {
  return record.bytes.empty() && record.extras != nullptr && record.extras->envelope &&
         record.extras->envelope->marks_tombstone();
}

}  // namespace bycatch
