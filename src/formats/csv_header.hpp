#pragma once

#include "formats/csv.hpp"

namespace bycatch::formats {

/// The layout of the table that `text` begins, or nothing if more must be seen. Adds its header to `preamble`.
/// Where a guess could be wrong, the error says why and which option settles it, as a sentence without its subject.
std::expected<std::optional<CsvLayout>, std::string> read_csv_header(std::string_view text, Rest rest,
                                                                     const Format& format, char line_end,
                                                                     Cut& preamble);

}  // namespace bycatch::formats
