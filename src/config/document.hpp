#pragma once

#include "io/file_system.hpp"
#include "options/option.hpp"

namespace bycatch::config {

/// A file that exists, without its byte order mark. It throws if that is too large or is not text.
std::string read_yaml_text(const std::string& path, FileSystem& files);

/// Reads YAML. Where it cannot, it reports why and gives a broken setting.
Setting parse_yaml(const std::string& text, Problems& problems);

/// Replaces each `${NAME}` in values with that environment variable, as text and never as YAML. `$${` is a literal
/// `${`.
void substitute_environment(Setting& setting, Problems& problems);

/// Applies `source.file.path=other.jsonl`. An element of a list goes by its `name` or its index from 0.
void apply_override(Setting& root, const std::string& assignment, Problems& problems);

/// All problems in the order of the file, each with its line and a caret.
std::string render(const Problems& problems, const std::string& path, const std::string& text);

}  // namespace bycatch::config
