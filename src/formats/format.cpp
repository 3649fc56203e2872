#include "formats/format.hpp"

#include "core/text.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace bycatch::formats {

Format Format::for_file(const std::string& name) const {
  std::filesystem::path path = to_lower(name);
  if (path.extension() == ".gz" || path.extension() == ".zst") path.replace_extension();
  const bool has_tabs = path.extension() == ".tsv";
  Format format = *this;
  if (!kind) format.kind = has_tabs || path.extension() == ".csv" ? Kind::csv : Kind::json;
  if (!delimiter && has_tabs) format.delimiter = '\t';
  return format;
}

Error too_large_error(std::uint64_t bytes, const Limits& limits) {
  const std::string pattern = fmt::format("longer than {} (limits.record_size)", size_text(limits.record_bytes));
  return {Category::poison, "too_large", fmt::format("{}: {} bytes", pattern, bytes), pattern, "too_large"};
}

}  // namespace bycatch::formats
