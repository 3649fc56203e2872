#pragma once

#include "support/folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

namespace bycatch::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Deals numbered from `first`. Of every 50, one has a negative amount and one is cut short.
inline std::string deals(int count, int first = 0) {
  std::string text;
  for (int id = first; id < first + count; ++id) {
    text += fmt::format(R"({{"id":{},"amount":{},"note":"some words to fill the line")", id, id % 50 == 7 ? -1 : id);
    text += id % 50 == 31 ? "\n" : "}\n";
  }
  return text;
}

/// A folder with `p.yaml`, which cleans `in.jsonl` into `out.jsonl`.
class DealsTest : public testing::Test, public Folder {
 protected:
  DealsTest() {
    write("p.yaml", R"(name: deals
source: {file: {path: in.jsonl}}
steps:
  - name: clean
    fields:
      id: {required: true}
      amount: {type: float, min: 0}
sink: {file: {path: out.jsonl}}
)");
  }

  Exit run_on(std::string_view input, const std::string& options = {}) {
    write("in.jsonl", input);
    return run("bycatch run p.yaml --json " + options);
  }
  std::vector<std::string> letters() const { return lines_of(run("bycatch dlq export p.yaml").out); }
  /// `read written dead`
  static std::string counts(const Exit& exit, const std::string& prefix = {}) {
    return fmt::format("{} {} {}", member(exit.out, prefix + "read"), member(exit.out, prefix + "written"),
                       member(exit.out, prefix + "dead"));
  }
};

}  // namespace bycatch::test
