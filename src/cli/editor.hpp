#pragma once

#include "io/file_system.hpp"

namespace bycatch::cli {

/// All of a file, or of standard input for `-`.
std::string read_whole(FileSystem& files, const std::string& path);

/// Lets the user change the text in $VISUAL or $EDITOR, in a file in `directory` that is removed afterwards.
std::string edit_in_editor(FileSystem& files, const std::string& directory, std::string_view text);

}  // namespace bycatch::cli
