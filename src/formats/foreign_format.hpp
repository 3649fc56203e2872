#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bycatch::formats {

struct Foreign {
  std::string problem;   ///< What the file is and what to do, as a sentence that lacks its subject.
  bool is_json = false;  ///< It is JSON, only not a value on each line.
};

/// The problem with a file that begins so, if it is plainly not UTF-8 text.
std::optional<std::string> binary_format(std::string_view bytes);

/// What a file that begins so is, if it is plainly not JSON Lines.
/// A file whose first lines are merely bad is not foreign; those become dead letters.
std::optional<Foreign> foreign_format(std::string_view beginning);

/// Whether the first line is complete and is a JSON object, which settles the matter.
bool starts_with_object_line(std::string_view beginning);

}  // namespace bycatch::formats
