#include "support/deals.hpp"

namespace bycatch::test {
namespace {

TEST(CompileErrors, AreShortAndNameTheProblem) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"(map("a", [](std::string s) { return s; }).map("b", [](int n) { return n; }).collect())",
       "map() needs a function that takes the previous step's output"},
      {R"(map("a", [](int) {}))", "returns a value"},
      {R"(filter("a", [](int) { return std::string(); }))", "returns bool"},
      {R"(flat_map("a", [](int n) { return n; }))", "returns a range"},
      {R"(apply("a", Thing()))", "needs an object with process("},
      {R"(map("a", [](int) { return std::string_view(); }))", "owns its data"},
      {R"(flat_map("a", [](int) { return std::vector<std::optional<std::span<int>>>(); }))", "owns its data"},
      {R"(formatted_by([](Thing) { return ""; }))", "formatted_by() needs"},
      {R"(map("a", [](int) { return Thing(); }).to(bycatch::file_sink("x")))", "specialize bycatch::Codec"},
      {R"(to(std::shared_ptr<bycatch::SinkOf<Thing>>()))", "a sink of the last step's output type"}};
  // All in one file, since each run of the compiler takes a second.
  std::string source = "#include <bycatch/bycatch.hpp>\nstruct Thing {};\nvoid chains(std::vector<int> numbers) {\n";
  for (const auto& [chain, message] : cases) source += "  (void)bycatch::from(numbers)." + chain + ";\n";
  const Folder folder;
  folder.write("wrong.cpp", source + "}\n");
  const Exit exit = folder.run(BYCATCH_COMPILER " -std=c++23 -fsyntax-only -I" BYCATCH_SOURCE_DIR "/include wrong.cpp");

  const std::vector<std::string> lines = lines_of(exit.err);
  EXPECT_NE(exit.code, 0);
  for (const auto& [chain, message] : cases)
    EXPECT_THAT(lines, testing::Contains(testing::AllOf(HasSubstr("error"), HasSubstr(message))));
  EXPECT_THAT(lines, testing::Contains(HasSubstr("error: ")).Times(static_cast<int>(cases.size()))) << exit.err;
  EXPECT_LE(lines.size(), 10 * cases.size()) << exit.err;
}

}  // namespace
}  // namespace bycatch::test
