#include "config/test_cases.hpp"

#include "config/document.hpp"
#include "core/calendar.hpp"
#include "json/number.hpp"
#include "json/value_type.hpp"
#include "runner/dry_run.hpp"
#include "steps/decode.hpp"
#include "steps/literal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace bycatch::config {
namespace {

using enum Option::Type;

const Option& case_option() {
  static const Option option{
      .type = object,
      .keys = {{"name", text, "Names the case in the report.", true},
               {"input", any, "The record: a map, or its JSON text as a string.", true},
               {"output", any, "The record that must come out, or a list of them. `[]` means that it is filtered."},
               {"sink", text, "The sink that each output must go to."},
               {.name = "failure",
                .type = object,
                .doc = "The dead letter that there must be. Without this, there must be none.",
                .keys = {{"step", text, "Its step."},
                         {"type", text, "Its `error_type`."},
                         {.name = "category", .doc = "Its category.", .choices = {"validation", "poison"}},
                         {"message", text, "A part of its message."}}}}};
  return option;
}

struct FixedClock final : Clock {
  Time time;
  Time now() override { return time; }
};

class CaseRunner {
 public:
  CaseRunner(const Pipeline& pipeline, Time now)
      : chain_(with_json_input(pipeline)),
        run_(chain_, clock_, [this](std::size_t output, const void* value, const ValueType& type) {
          outputs_.emplace_back(chain_.outputs[output].name, type.encode(value));
        }) {
    clock_.time = now;
  }

  std::vector<std::string> differences_in(const Setting& test) {
    arena_.reset();
    outputs_.clear();
    const Setting& input = test["input"];
    Chunk chunk;
    chunk.add(input.kind == Setting::Kind::scalar ? input.text : json::to_string(steps::literal_of(input, arena_)), 1);
    const std::vector<detail::Failed>& failures = run_.run(chunk).failures;

    std::vector<std::string> differences;
    compare_outputs(test, differences);
    const Setting& wanted = test["failure"];
    if (wanted.is_set() && std::ranges::any_of(failures, [&](const auto& failed) { return is_like(failed, wanted); }))
      return differences;
    if (wanted.is_set())
      differences.push_back("expected a failure like " + json::to_string(steps::literal_of(wanted, arena_)));
    for (const detail::Failed& failed : failures) {
      differences.push_back(fmt::format("it failed in {} with {} ({}): {}", failed.cause->step, failed.cause->type,
                                        name_of(failed.cause->category), failed.message));
    }
    return differences;
  }

 private:
  static Chain with_json_input(const Pipeline& pipeline) {
    Chain chain = pipeline.chain;
    chain.steps.front() = steps::decode_json(pipeline.limits);
    return chain;
  }

  static bool is_like(const detail::Failed& failed, const Setting& wanted) {
    const auto agrees = [&](const char* key, std::string_view found) {
      return !wanted[key].is_set() || wanted[key].text == found;
    };
    return agrees("step", failed.cause->step) && agrees("type", failed.cause->type) &&
           agrees("category", name_of(failed.cause->category)) && failed.message.contains(wanted["message"].text);
  }

  void compare_outputs(const Setting& test, std::vector<std::string>& differences) {
    std::vector<std::string_view> texts;
    for (const auto& [sink, record] : outputs_) {
      texts.push_back(record);
      if (test["sink"].is_set() && test["sink"].text != sink)
        differences.push_back(fmt::format("expected the sink {}, not {}", test["sink"].text, sink));
    }
    if (test["sink"].is_set() && outputs_.empty()) differences.emplace_back("expected an output, and there is none");
    if (!test["output"].is_set()) return;
    const json::Value given = steps::literal_of(test["output"], arena_);
    const json::Value wanted = given.is(json::Kind::array) ? given : json::Value::array({&given, 1});
    const std::string found = fmt::format("[{}]", fmt::join(texts, ","));
    if (!are_equal(wanted, parser_.parse(arena_.copy(found), arena_).value())) {
      differences.push_back("expected " + json::to_string(wanted));
      differences.push_back("   found " + found);
    }
  }

  /// Numbers by value, and members in any order.
  bool are_equal(const json::Value& a, const json::Value& b) {
    if (a.kind() != b.kind()) return false;
    switch (a.kind()) {
      case json::Kind::number: return json::Decimal(a.text()) == json::Decimal(b.text());
      case json::Kind::string: return parser_.decode(a, arena_) == parser_.decode(b, arena_);
      case json::Kind::array:
        return std::ranges::equal(parser_.elements(a, arena_), parser_.elements(b, arena_),
                                  [&](const auto& x, const auto& y) { return are_equal(x, y); });
      case json::Kind::object:
        return a.members().size() == b.members().size() &&
               std::ranges::all_of(a.members(), [&](const json::Member& member) {
                 const json::Value* const other = b.find(member.key.name());
                 return other != nullptr && are_equal(member.value, *other);
               });
      default: return a.text() == b.text();
    }
  }

  Chain chain_;
  FixedClock clock_;
  std::vector<std::pair<std::string, std::string>> outputs_;
  DryRun run_;
  Arena arena_;
  json::Parser parser_{json::highest_max_depth};
};

}  // namespace

Option test_file_option() {
  return {.type = object,
          .keys = {{"now", text, "The time that rules and defaults see.", false, "2024-01-01T00:00:00Z"},
                   {.name = "cases",
                    .type = list,
                    .doc = "Each is one record, and what must become of it.",
                    .required = true,
                    .element = case_option}}};
}

std::vector<CaseResult> run_test_cases(const Pipeline& pipeline, const std::string& path, FileSystem& files) {
  if (!files.info(path))
    fatal(usage_error, fmt::format("there is no file of cases, {}; docs/rules.md shows one", path));
  const std::string text = read_yaml_text(path, files);
  Problems problems;
  Setting root = parse_yaml(text, problems);
  validate(root, test_file_option(), problems);
  const auto now = parse_iso_time(root["now"].text);
  if (root["now"].is_set() && !now)
    problems.add(root["now"].place, "`now` must be a time such as 2024-01-31T08:00:00Z");
  if (root["cases"].is_set() && root["cases"].children.empty()) problems.add(root["cases"].place, "there are no cases");
  for (const Setting& test : root["cases"].children) {
    if (test.is_set() && !test["output"].is_set() && !test["failure"].is_set() && !test["sink"].is_set()) {
      problems.add(test.place, "this case expects nothing", "give it `output`, `sink` or `failure`");
    }
  }
  if (!problems.list().empty()) fatal(invalid_file, render(problems, path, text));

  CaseRunner runner(pipeline, now->instant().time());
  std::vector<CaseResult> results;
  for (const Setting& test : root["cases"].children)
    results.push_back({test["name"].text, test.place.line, runner.differences_in(test)});
  return results;
}

}  // namespace bycatch::config
