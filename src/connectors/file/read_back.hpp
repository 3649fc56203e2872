#pragma once

#include "core/audit.hpp"
#include "io/file_system.hpp"

namespace bycatch::file {

/// The committed part of an output file.
struct Stretch {
  std::string path;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  bool is_csv = false;
  bool has_header = false;  ///< At the start of the file.
};

/// Counts its records, and reports the first that a sink cannot have written.
std::int64_t read_back(File& file, const Stretch& stretch, Findings& findings);

Finding missing_output(const std::string& path);

}  // namespace bycatch::file
