#include "config/registry.hpp"

#include "config/test_cases.hpp"

#include "core/text.hpp"
#include "json/parser.hpp"

#include "config/sections.hpp"
#include "connectors/gcp/storage/connector.hpp"
#include "options/policies.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace bycatch::config {
namespace {

using enum Option::Type;

std::string seconds_text(Duration duration) {
  return fmt::format("{:g}s", std::chrono::duration<double>(duration).count());
}
std::string percent_text(std::optional<double> share) { return fmt::format("{:g}%", 100 * share.value_or(0)); }

Option thresholds_option() {
  const Thresholds usual;
  return {.name = "thresholds",
          .type = object,
          .doc = "What happens as the share of dead letters rises.",
          .keys = {{"warn", share_or_off, "Above this, the run logs a warning.", false, percent_text(usual.warn)},
                   {"alert", share_or_off, "Above this, it logs an alert.", false, percent_text(usual.alert)},
                   {"pause", share_or_off,
                    fmt::format("Above this, it commits and pauses. Left out, it is {}, or off for an endless source.",
                                percent_text(usual.pause))},
                   {"window", duration, "How far back the share looks.", false, seconds_text(usual.window)},
                   {"min_records", integer, "With fewer records in the window, nothing happens.", false,
                    std::to_string(usual.min_records)}}};
}

Option limits_option() {
  const Limits usual;
  return {.name = "limits",
          .type = object,
          .doc = "Bounds on one record, and on memory.",
          .keys = {{"record_size",
                    size,
                    "A longer record is a dead letter.",
                    false,
                    size_text(usual.record_bytes),
                    {},
                    1,
                    json::max_record_bytes},
                   {"depth",
                    integer,
                    "A record that is nested deeper is a dead letter.",
                    false,
                    std::to_string(usual.depth),
                    {},
                    1,
                    json::highest_max_depth},
                   {"memory",
                    size,
                    "Sizes the queues between reading, writing and committing.",
                    false,
                    size_text(usual.memory_bytes),
                    {},
                    1 << 20,
                    1LL << 40},
                   {"record_time", duration, "A C++ step that spends longer on one record is taken to hang.", false,
                    seconds_text(usual.record_time)}}};
}

template <class Product>
Option connector_option(const char* name, const char* doc, const std::vector<Component<Product>>& components) {
  Option option{name, object, doc, true};
  for (const auto& component : components) option.keys.push_back(component.options.front());
  return option;
}

std::string type_text(const Option& option) {
  if (!option.choices.empty()) return fmt::format("`{}`", fmt::join(option.choices, "` `"));
  constexpr std::array names = {
      "any", "text", "true or false", "integer", "duration", "size", "percentage or `off`", "map", "list", "map"};
  return names[std::to_underlying(option.type)];
}

void add_rows(const Option& option, const std::string& prefix, std::vector<const Option*> enclosing, std::string& out) {
  const std::string fallback =
      option.required ? "required" : (option.fallback.empty() ? "" : "`" + option.fallback + "`");
  out += fmt::format("| `{}{}` | {} | {} | {} |\n", prefix, option.name, type_text(option), fallback, option.doc);
  for (const Option& key : option.keys) add_rows(key, prefix + option.name + ".", enclosing, out);
  if (option.element == nullptr || std::ranges::contains(enclosing, &option.element())) return;
  enclosing.push_back(&option.element());
  for (const Option& key : option.element().keys) {
    add_rows(key, prefix + option.name + (option.type == map ? ".NAME." : "[]."), enclosing, out);
  }
}

}  // namespace

Option store_option() {
  const Option postgres{
      .name = "postgres",
      .type = object,
      .doc = "A PostgreSQL database, in which the pipeline has the schema `bycatch_NAME`.",
      .keys = {{"url", text, "`postgresql://USER:PASSWORD@HOST:PORT/DATABASE`, or any other form that libpq takes.",
                true}},
      .shorthand = "url"};
  return {.name = "store",
          .type = object,
          .doc = "A store that other machines can use too. Left out, it is SQLite in the state folder.",
          .keys = {postgres, gcp::storage::store_option()}};
}

Option file_option(const Registry& registry) {
  Option sink = connector_option("sink", "Where good records go.", registry.sinks);
  sink.required = false;
  sink.keys.push_back(retry_option("For this sink, in place of the pipeline's."));
  sink.keys.push_back(errors_option());
  const auto routed = std::make_shared<Option>(sink);
  routed->keys.push_back({"name", text, "Names the sink in dead letters and in the state.", true});
  routed->keys.push_back({"when", text, "A rule. Left out, the sink takes all that reaches it."});
  Option file{
      .type = object,
      .keys = {{"name", text, "Names the pipeline and its state folder: letters, digits, `_`, `-` and `.`.", true},
               connector_option("source", "Where records come from.", registry.sources),
               {"steps", list, "What happens to each record, in order."},
               sink,
               {.name = "sinks",
                .type = list,
                .doc = "In place of `sink`. A record goes to the first that matches, or else is a dead letter.",
                .element = [routed]() -> const Option& { return *routed; }},
               {"state_dir", text, "The state folder. Left out, it is `.bycatch/NAME` beside the file."},
               store_option(),
               {"threads",
                integer,
                "Worker threads. Left out, there is one for each core, or 8 if steps wait on the network.",
                false,
                "",
                {},
                1,
                1024},
               retry_option("For errors that a step or a sink calls retryable."),
               thresholds_option(),
               limits_option()}};
  for (const Section& section : sections(registry)) file.keys.push_back(section.option);
  return file;
}

Option step_option(std::span<const StepComponent> components) {
  Option option{.type = object,
                .keys = {{"name", text, "Names the step in dead letters. Left out, it is the step's kind."},
                         retry_option("For this step, in place of the pipeline's."),
                         errors_option()}};
  for (const StepComponent& component : components) option.keys.append_range(component.options);
  return option;
}

std::string reference(const Registry& registry) {
  std::string out;
  for (const auto& [title, option] : {std::pair("The file", file_option(registry)),
                                      {"A step", step_option(registry.steps)},
                                      {"A file of test cases", test_file_option()}}) {
    out += fmt::format("\n## {}\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n", title);
    for (const Option& key : option.keys) add_rows(key, "", {}, out);
  }
  return out;
}

}  // namespace bycatch::config
