#include "support/deals.hpp"

namespace bycatch::test {
namespace {

class Config : public DealsTest {
 protected:
  std::string problems_of(const std::string& yaml, const std::string& environment = {}) {
    write("c.yaml", yaml);
    const Exit exit = run(environment + " bycatch check c.yaml");
    EXPECT_EQ(exit.code, 2) << yaml;
    return exit.err;
  }
  static std::string with_field(const std::string& field) {
    return "name: a\nsource: {file: in}\nsink: {file: out}\nsteps:\n  - fields:\n      a: " + field + "\n";
  }
};

TEST_F(Config, ReportsAllProblemsTogether) {
  EXPECT_EQ(problems_of(R"(name: a
source:
  file: {pth: in}
steps:
  - fields:
      amount: {type: flaot}
      n: {type: int, default: 1.5}
sink: {file: {path: out}}
)"),
            R"(c.yaml:3:10: error: unknown key `pth`
    3 |   file: {pth: in}
      |          ^~~
      = help: did you mean `path`?
c.yaml:6:22: error: `type` cannot be `flaot`
    6 |       amount: {type: flaot}
      |                      ^~~~~
      = help: did you mean `float`?
c.yaml:7:31: error: `default` cannot be `1.5`: it must be an int (it has a fraction)
    7 |       n: {type: int, default: 1.5}
      |                               ^~~
3 problems in c.yaml
)");
}

TEST_F(Config, NamesTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "`source` is missing"},
      {"name: [", "not valid YAML"},
      {"name: a\nname: b", "given twice"},
      {"name: ../a", "cannot name a folder"},
      {"name: a\nsource: {file: x}\nsink: {file: x}", "same file as the input"},
      {"steps: [{feilds: {}}]", "did you mean `fields`?"},
      {"steps: [{name: a, fields: {}}, {name: a, fields: {}}]", "is taken"},
      {"limits: {record_size: lots}", "must be a size"},
      {"thresholds: {pause: 0.1}", "a percentage"},
      {"a: &a [*a]", "nested over 64"},
      {with_field("{type: int, min: 5, max: 1}"), "`min` is above `max`"},
      {with_field("{type: int, min: 5, default: 1}"), "must be at least 5"},
      {with_field("{type: int, pattern: x}"), "does not apply to type int"},
      {with_field("{type: string, pattern: '('}"), "not a valid RE2"},
      {with_field("{type: date, format: DD/MM/YYYY}"), "strptime"},
      {with_field("{type: timestamp, timezone: Mars/Base}"), "not a time zone"},
      {with_field("{aliases: [a]}"), "already names a field"},
      {with_field("{default: '${NOT_SET_ANYWHERE}'}"), "NOT_SET_ANYWHERE is not set"}};
  for (const auto& [yaml, cause] : cases) EXPECT_THAT(problems_of(yaml), HasSubstr(cause));
}

TEST_F(Config, EnvironmentIsAValueAndStaysSecret) {
  EXPECT_THAT(
      problems_of(with_field("{type: '${S}'}\n      b: {type: int, default: '${S}'}\nthreads: ${S}"), "S=hunter2"),
      Not(HasSubstr("hunter2")));
  write("c.yaml", with_field("{default: '${S} $${S}'}"));
  write("in", "{}");
  EXPECT_EQ(run("S='}, x: ${S}' bycatch try c.yaml").out, "{\"a\":\"}, x: ${S} ${S}\"}\n");
}

TEST_F(Config, OutputIsNeverSomethingThatIsRead) {
  write("in.jsonl", "{}\n");
  write("out.jsonl", "{}\n");
  for (const char* options :
       {"--set source.file.path=- < out.jsonl", "--set sink.file.path=- >> in.jsonl", "--set sink.file.path=p.yaml"}) {
    EXPECT_EQ(run(fmt::format("bycatch run p.yaml --set sink.file.mode=overwrite {}", options)).code, 2) << options;
  }
  EXPECT_EQ(read("in.jsonl") + read("out.jsonl"), "{}\n{}\n");
}

TEST_F(Config, FileSavedOnWindowsLoads) {
  EXPECT_EQ(run(R"(printf '\xEF\xBB\xBF' > c.yaml; sed 's/$/\r/' p.yaml >> c.yaml; bycatch check c.yaml)").code, 0);
}

}  // namespace
}  // namespace bycatch::test
