#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bycatch::file {

/// If a file that begins so is plainly not JSON Lines: what it is and what to do, as a sentence that lacks its subject.
/// A file whose first lines are merely bad is not foreign; those become dead letters.
std::optional<std::string> foreign_format(std::string_view beginning, bool is_whole_file);

/// Whether the first line is complete and is a JSON object, which settles the matter.
bool starts_with_object_line(std::string_view beginning);

}  // namespace bycatch::file
