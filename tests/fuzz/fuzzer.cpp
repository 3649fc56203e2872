// The entry points for libFuzzer. FUZZ_TARGET names the target. With FUZZ_CORPORA set instead, it writes each target's
// examples to a folder of its name there, and exits.

#include "fuzz/targets.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>

namespace {

void (*chosen)(std::string_view) = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* const corpora = std::getenv("FUZZ_CORPORA");
  const char* const name = std::getenv("FUZZ_TARGET");
  for (const bycatch::fuzz::Target& target : bycatch::fuzz::all_targets()) {
    if (name != nullptr && target.name == name) chosen = target.run;
    if (corpora == nullptr) continue;
    const std::filesystem::path folder = std::filesystem::path(corpora) / target.name;
    std::filesystem::create_directories(folder);
    for (std::size_t index = 0; index < target.examples.size(); ++index)
      std::ofstream(folder / ("example-" + std::to_string(index)), std::ios::binary) << target.examples[index];
  }
  if (corpora != nullptr) std::exit(0);
  if (chosen != nullptr) return 0;
  std::cerr << "FUZZ_TARGET names no target\n";
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
