#pragma once

#include "options/component.hpp"

namespace bycatch::config {

/// The lines under `fields:` that fit a sample's first records, each indented by `indent` spaces. It throws if there is
/// no object among them.
std::string propose_fields(const RecordReader& sample, std::size_t indent);

/// Any text as a YAML scalar that reads back as that text.
std::string yaml_scalar(std::string_view text);

}  // namespace bycatch::config
