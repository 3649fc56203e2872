#pragma once

#include "options/option.hpp"

namespace bycatch::config {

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
