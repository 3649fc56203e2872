#pragma once

// The keys that say how files are written, for every connector that reads or writes files.

#include "formats/csv_writer.hpp"
#include "formats/format.hpp"
#include "options/option.hpp"

namespace bycatch::file {

/// `name` is that of the input, or a glob.
formats::Format input_format_of(const Setting& file, const std::string& name, Problems& problems);
/// Nothing for JSON Lines.
std::optional<formats::CsvStyle> output_style_of(const Setting& file, const Setting& name, Problems& problems);

}  // namespace bycatch::file
