#pragma once

#include "config/pipeline_file.hpp"

namespace bycatch::config {

struct CaseResult {
  std::string name;
  int line = 0;
  std::vector<std::string> differences;  ///< None if it passed.
};

/// Runs the cases of a `*.test.yaml` through the pipeline's steps. It touches no source, sink or state.
std::vector<CaseResult> run_test_cases(const Pipeline& pipeline, const std::string& path, FileSystem& files);

/// The keys of such a file.
Option test_file_option();

}  // namespace bycatch::config
