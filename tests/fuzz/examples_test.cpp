#include "fuzz/targets.hpp"

#include <gtest/gtest.h>

namespace bycatch::fuzz {
namespace {

TEST(FuzzTargets, HoldForEachExampleCutAnywhere) {
  for (const Target& target : all_targets()) {
    ASSERT_FALSE(target.examples.empty()) << target.name;
    for (const std::string& example : target.examples) {
      for (std::size_t bytes = 0; bytes <= example.size(); ++bytes) {
        const std::string input = example.substr(0, bytes);
        ASSERT_NO_THROW(target.run(input)) << target.name << ": " << testing::PrintToString(input);
      }
    }
  }
}

}  // namespace
}  // namespace bycatch::fuzz
