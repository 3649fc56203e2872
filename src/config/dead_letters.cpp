#include "config/dead_letters.hpp"

#include "core/hash.hpp"
#include "core/text.hpp"
#include "triage/export.hpp"
#include "triage/redactor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace bycatch::config {
namespace {

using Kind = Setting::Kind;
using Names = std::set<std::string>;

constexpr std::int64_t min_copy_bytes = 1024;

/// Adds the names of each field that is declared with aliases, at any depth.
void find_synonyms(const Setting& setting, std::vector<Names>& found) {
  if (const std::vector<std::string> aliases = texts_of(setting["aliases"]); !aliases.empty()) {
    Names& names = found.emplace_back(Names{triage::folded_name(setting.key)});
    for (const std::string& alias : aliases) names.insert(triage::folded_name(alias));
  }
  for (const Setting& child : setting.children) find_synonyms(child, found);
}

/// A step's field may be the alias of a later step's.
Names names_of(std::string_view name, const std::vector<Names>& synonyms) {
  Names names{triage::folded_name(name)};
  for (std::size_t before = 0; std::exchange(before, names.size()) != names.size();) {
    for (const Names& others : synonyms) {
      if (std::ranges::any_of(others, [&](const std::string& other) { return names.contains(other); }))
        names.insert_range(others);
    }
  }
  return names;
}

Names spellings_of(std::string_view path, const std::vector<Names>& synonyms) {
  Names spellings = names_of(path, synonyms);
  const std::size_t dot = path.find('.');
  if (dot == std::string_view::npos) return spellings;
  for (const std::string& rest : spellings_of(path.substr(dot + 1), synonyms)) {
    for (const std::string& first : names_of(path.substr(0, dot), synonyms))
      spellings.insert(fmt::format("{}.{}", first, rest));
  }
  return spellings;
}

bool is_redact_unclear(const Setting& root) {
  const Setting& section = root["dead_letters"];
  const Setting& redact = section["redact"];
  const auto is_misplaced = [](const Setting& key) {
    return key.key != "dead_letters" &&
           (key.key == "redact" || nearest(key.key, {"dead_letters"}) || key["redact"].is_set());
  };
  const auto is_unknown = [](const Setting& key) {
    return key.key != "redact" && key.key != "forward" && key.key != "retention";
  };
  const auto is_no_name = [](const Setting& name) { return name.is_broken || name.kind != Kind::scalar; };
  return std::ranges::any_of(root.children, is_misplaced) || section.is_broken || section.kind == Kind::scalar ||
         std::ranges::any_of(section.children, is_unknown) || redact.is_broken || redact.kind == Kind::map ||
         std::ranges::any_of(redact.children, is_no_name);
}

/// So that a target is still the same one when its password changes.
std::string without_password(std::string url) {
  const std::size_t start = url.find("://");
  if (const std::size_t at = url.find('@'); start < at && at < url.find('/', start + 3))
    url.erase(start + 3, at - start - 2);
  if (const std::size_t key = url.find("password="); key != std::string::npos)
    url.erase(key, url.find_first_of("& ", key) - key);
  return url;
}

/// From what the target writes to, so that it keeps its progress when its other keys or its place in the list change.
std::string default_name(const Setting& entry, const Registry& registry) {
  for (const SinkComponent& sink : registry.sinks) {
    const Setting& given = entry[sink.name()];
    if (!given.is_set()) continue;
    if (const Setting& path = given["path"]; path.is_set() && !path.is_secret)
      return std::filesystem::path(path.text).lexically_normal();
    std::uint64_t hash = 0;
    for (const char* key : {"path", "url", "topic", "table"}) hash = hash_of(without_password(given[key].text), hash);
    return fmt::format("{}-{}", sink.name(), hex_of(hash).substr(0, 8));
  }
  return {};
}

triage::ForwardTarget target_of(const Setting& entry, const Site& site, const Registry& registry) {
  const Setting& category = entry["category"];
  return {.name = entry["name"].is_set() ? entry["name"].text : default_name(entry, registry),
          .category = category.is_set() ? std::optional(category.text) : std::nullopt,
          .with_resolutions = entry["resolutions"].boolean().value_or(entry["bigquery"].is_set()),
          .is_table = triage::is_table_file(entry["file"]["path"].text, entry["file"]["format"].text),
          .max_bytes = entry["max_size"].size().value_or(0),
          .retry = site.pipeline.chain.retry,
          .sink = site.build_sink(entry)};
}

}  // namespace

Option dead_letters_option(const Registry& registry) {
  using enum Option::Type;
  const auto target = std::make_shared<Option>(Option{
      .type = object,
      .keys = {
          {.name = "category", .doc = "Left out, the target gets both.", .choices = {"validation", "poison"}},
          {"resolutions", boolean, "Send a second copy when a letter is resolved. Left out, only BigQuery gets it."},
          {"max_size", size, "A larger copy is cut, and flagged.", false, "1MiB", {}, min_copy_bytes, 64 << 20},
          {"name", text, "Names the target's progress in the state. Left out, it follows from what it writes to."}}});
  for (const SinkComponent& sink : registry.sinks) target->keys.push_back(sink.options.front());
  return {.name = "dead_letters",
          .type = object,
          .doc = "What becomes of dead letters, beside being stored.",
          .keys = {{.name = "redact",
                    .type = list,
                    .doc = "Fields whose values are masked wherever a letter is shown or sent.",
                    .element = any_text},
                   {.name = "forward",
                    .type = list,
                    .doc = "Sinks that get a copy of each letter.",
                    .element = [target]() -> const Option& { return *target; }},
                   {"retention", duration,
                    "A run deletes letters that were resolved this long ago. Left out, it keeps them."}}};
}

triage::LetterPolicy letter_policy(const Site& site, const Registry& registry) {
  const Setting& section = site.root["dead_letters"];
  triage::LetterPolicy policy{.redactions = redactions_of(site.root), .retention = section["retention"].duration()};
  for (const Setting& name : section["redact"].children) {
    if (name.is_set() && (trim(name.text).empty() || name.text.contains('[') ||
                          (name.text.contains('*') && name.text != triage::every_field)))
      site.workshop.problems.add(name.place, name.shown() + " would match no field",
                                 "write `cards.number`, also where `cards` is a list");
  }
  site.workshop.letter_columns = triage::letter_columns();
  for (const Setting& entry : section["forward"].children) {
    const auto is_own_key = [](const Setting& key) {
      return key.key == "category" || key.key == "resolutions" || key.key == "max_size" || key.key == "name";
    };
    if (entry.is_set() && std::ranges::all_of(entry.children, is_own_key))
      site.workshop.problems.add(entry.place, "this target does not say where its copies go",
                                 "give it a sink, such as `file`");
    triage::ForwardTarget target = target_of(entry, site, registry);
    if (target.sink && std::ranges::count(policy.forwards, target.name, &triage::ForwardTarget::name) > 0)
      site.workshop.problems.add(entry.place, "this target cannot be told from an earlier one",
                                 "give it a `name` of its own");
    policy.forwards.push_back(std::move(target));
  }
  return policy;
}

sql::Redactions redactions_of(const Setting& root) {
  const std::vector<std::string> fields = texts_of(root["dead_letters"]["redact"]);
  // Such a record has no fields until a step has taken it apart.
  const bool is_unstructured = std::ranges::any_of(root["source"].children, [](const Setting& connector) {
    return connector["format"].text == "text" || connector["format"].text == "bytes";
  });
  if (is_redact_unclear(root) || (is_unstructured && !fields.empty()))
    return {{triage::every_field, {triage::every_field}}};
  std::vector<Names> synonyms;
  find_synonyms(root["steps"], synonyms);
  sql::Redactions redactions;
  for (const std::string& field : fields) redactions[field] = spellings_of(field, synonyms);
  return redactions;
}

}  // namespace bycatch::config
