#include "steps/exec/step.hpp"

#include "core/text.hpp"
#include "steps/exec/inquiry.hpp"

namespace bycatch::steps::exec {
namespace {

using enum Option::Type;

class Worker final : public StepWorker {
 public:
  explicit Worker(std::shared_ptr<const Recipe> recipe) : recipe_(std::move(recipe)), conversation_(*recipe_) {}

  void setup() override { conversation_.start(); }
  void teardown() override { conversation_.finish(); }

  void process(Batch& batch) override {
    batch.for_each([&](Item& item) { items_.push_back(&item); });
  }
  // The waiting is done here, where the engine does not take it for a hang.
  bool poll(Batch& batch) override {
    const std::vector<Item*> items = std::exchange(items_, {});
    Inquiry(*recipe_, conversation_, batch, items, convictions_).run();
    return false;
  }

 private:
  const std::shared_ptr<const Recipe> recipe_;
  Conversation conversation_;
  std::vector<Item*> items_;
  int convictions_ = 0;
};

Step make(const Setting& step, Workshop& workshop) {
  const Setting& given = step["exec"];
  const Setting& command = given["command"];
  const auto recipe = std::make_shared<Recipe>();
  for (const Setting& argument : command.children) {
    recipe->command.arguments.push_back(argument.text);
    if (!argument.is_secret) continue;
    recipe->secrets.add(argument.text);
    recipe->secrets.add(argument.text.substr(argument.text.find('=') + 1));
  }
  if (command.children.empty()) {
    if (command.is_set()) workshop.problems.add(command.place, "`command` needs a program");
    return {};
  }
  const Setting& program = command.children.front();
  // Validation makes a list of a bare text, which then has the list's own place.
  if (program.place == command.place && program.text.contains(' ')) {
    workshop.problems.add(command.place, "`command` is a list, since no shell splits it",
                          "write it as [python3, enrich.py]");
  }
  recipe->command.name = program.is_secret ? "the program" : "`" + printable(program.text) + "`";
  recipe->command.directory = workshop.directory;
  recipe->timeout = given["timeout"].duration().value_or(Duration(1));
  if (recipe->timeout <= Duration()) workshop.problems.add(given["timeout"].place, "`timeout` must be more than 0");
  recipe->limits = workshop.limits;
  recipe->trace = workshop.trace_of(given.key_place);
  return {
      .make_worker = [recipe] { return std::make_unique<Worker>(recipe); }, .concurrency = 1, .reaches_outside = true};
}

}  // namespace

StepComponent component() {
  return {{{.name = "exec",
            .type = object,
            .doc = "Sends each record as a line of JSON to a long-lived program, which answers each with one line.",
            .keys = {{.name = "command",
                      .type = list,
                      .doc = "The program and its arguments. It runs beside the pipeline file, with no shell.",
                      .required = true,
                      .element = any_text},
                     {"timeout", duration, "How long the next answer may take.", false, "30s"}}}},
          make};
}

}  // namespace bycatch::steps::exec
