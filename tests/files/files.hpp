#pragma once

#include "support/deals.hpp"

namespace bycatch::test {

class FilesTest : public DealsTest {
 protected:
  /// Writes `p.yaml`, with no steps, from the keys of the two files.
  void configure(std::string_view source, std::string_view sink = "path: out.jsonl") const {
    write("p.yaml", fmt::format("name: p\nsource: {{file: {{{}}}}}\nsink: {{file: {{{}}}}}\n", source, sink));
  }
  Exit go() const { return run("bycatch run p.yaml --json"); }
  /// A first run on this input.
  Exit convert(const std::string& name, std::string_view content, const std::string& options = {}) const {
    run("rm -rf .bycatch out.jsonl");
    write(name, content);
    configure(fmt::format("path: {}, {}", name, options));
    return go();
  }
  std::string output() const { return read("out.jsonl"); }
};

/// `{"id":N}` on each line.
inline std::string ids(int first, int end) {
  std::string text;
  for (int id = first; id < end; ++id) text += fmt::format("{{\"id\":{}}}\n", id);
  return text;
}

}  // namespace bycatch::test
