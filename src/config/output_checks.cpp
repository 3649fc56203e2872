#include "config/output_checks.hpp"

#include <algorithm>
#include <filesystem>

namespace bycatch::config {

void OutputChecks::check_file(const Setting& output) {
  if (output.text.empty()) return;
  const std::string path = output.text == "-" ? "/dev/stdout" : workshop_.resolve(output.text);
  const auto is_same_as = [&](const std::string& other) {
    const auto a = files_.info(path);
    const auto b = files_.info(other);
    if (a && b) return a->kind == FileInfo::Kind::regular && a->is_same_file(*b);
    return std::filesystem::path(path).lexically_normal() == std::filesystem::path(other).lexically_normal();
  };
  const std::string& input = root_["source"]["file"]["path"].text;
  if (!input.empty() && is_same_as(input == "-" ? "/dev/stdin" : workshop_.resolve(input)))
    workshop_.problems.add(output.place, "the output is the same file as the input");
  if (output.text != "-" && may_have_copies_) {
    workshop_.problems.add(output.place,
                           "copies that share a store cannot write a file, since their work moves between machines",
                           "for one copy, give `state_dir` in place of `store`");
  }
  if (is_same_as(pipeline_path_)) workshop_.problems.add(output.place, "the output is the pipeline file itself");
  for (const Setting& step : root_["steps"].children) {
    const Setting& table = step["lookup"]["file"];
    if (table.is_set() && is_same_as(workshop_.resolve(table.text)))
      workshop_.problems.add(output.place, "the output is a lookup table");
  }
  if (output.text != "-" && std::ranges::any_of(output_files_, is_same_as))
    workshop_.problems.add(output.place, "another sink writes this file");
  output_files_.push_back(path);
}

void OutputChecks::check_objects(const Setting& url) {
  if (!url.is_set()) return;
  // The state of a forward target is the store's, and moves with the lead. That of a sink is one copy's.
  if (may_have_copies_ && !workshop_.builds_letter_target) {
    workshop_.problems.add(url.place,
                           "copies that share a store cannot write objects, since none would finish another's",
                           "for one copy, give `store: {gcs: ...}` or `state_dir`");
  }
  if (!output_urls_.insert(url.text.substr(0, url.text.find_last_not_of('/') + 1)).second)
    workshop_.problems.add(url.place, "another sink writes these objects");
}

}  // namespace bycatch::config
