#pragma once

#include "io/file_system.hpp"
#include "options/component.hpp"

#include <set>

namespace bycatch::config {

/// Refuses an output that would overwrite an input or another output, or that copies cannot share.
class OutputChecks {
 public:
  OutputChecks(const Setting& root, Workshop& workshop, FileSystem& files, const std::string& pipeline_path)
      : root_(root), workshop_(workshop), files_(files), pipeline_path_(pipeline_path) {}

  void expect_copies() { may_have_copies_ = true; }
  /// Call it for each sink and each forward target.
  void check(const Setting& sink) {
    check_file(sink["file"]["path"]);
    check_objects(sink["gcs"]["url"]);
  }

 private:
  void check_file(const Setting& output);
  void check_objects(const Setting& url);

  const Setting& root_;
  Workshop& workshop_;
  FileSystem& files_;
  const std::string& pipeline_path_;
  bool may_have_copies_ = false;
  std::vector<std::string> output_files_;
  std::set<std::string> output_urls_;
};

}  // namespace bycatch::config
