#include "cli/manuals.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

namespace bycatch::cli {
namespace {

struct Entry {
  std::string name;
  std::string meaning;
};
struct Section {
  Entry command;
  std::vector<Entry> options{};
};

/// By code.
constexpr std::array exit_meanings = {"Success. A run has finished or was stopped, with every record accounted for.",
                                      "A fatal error.",
                                      "Bad usage or configuration, or no input file.",
                                      "The run has paused. Running it again continues.",
                                      "This run read records, and all are dead letters. With --strict, any is.",
                                      "bycatch verify found a problem."};

std::vector<const CLI::App*> commands_under(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

/// CLI11 tells them only in the type's name, as `TEXT:{json,csv}`.
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::size_t brace = type.find(":{");
  if (brace == std::string::npos) return {};
  return CLI::detail::split(type.substr(brace + 2, type.size() - brace - 3), ',');
}

Entry entry_of(const CLI::Option& option) {
  std::string name = option.get_name(/*positional=*/option.get_positional());
  if (!option.get_positional() && option.get_expected_min() > 0) {
    const std::string type = option.get_type_name();
    const std::vector<std::string> choices = choices_of(option);
    name += " " + (choices.empty() ? type.substr(0, type.find(':')) : fmt::format("{}", fmt::join(choices, "|")));
  }
  return {name, option.get_description()};
}

/// Options that many commands share are described once, in a last section.
std::vector<Section> sections_of(const CLI::App& root) {
  std::vector<Section> sections;
  std::map<std::pair<std::string, std::string>, int> uses;
  const std::function<void(const CLI::App&, const std::string&)> add = [&](const CLI::App& app,
                                                                           const std::string& path) {
    for (const CLI::App* command : commands_under(app)) add(*command, path + " " + command->get_name());
    if (!commands_under(app).empty()) return;
    Section& section = sections.emplace_back(Entry{path, app.get_description() + "."});
    if (!app.get_footer().empty()) section.command.meaning += " " + app.get_footer();
    // A rule is not declared, since it may look like an option.
    if (app.get_allow_extras()) section.command.name += " EXPR";
    for (const CLI::Option* option :
         app.get_options([&](const CLI::Option* each) { return each != app.get_help_ptr(); })) {
      const Entry& entry = section.options.emplace_back(entry_of(*option));
      ++uses[{entry.name, entry.meaning}];
      if (option->get_positional())
        section.command.name += option->get_required() ? " " + entry.name : " [" + entry.name + "]";
    }
  };
  add(root, root.get_name());

  Section shared{{"Shared options", "Each command above says which of these it takes."}};
  for (Section& section : sections) {
    std::vector<std::string> names;
    std::erase_if(section.options, [&](const Entry& entry) {
      constexpr int many = 4;
      if (uses[{entry.name, entry.meaning}] < many) return false;
      if (std::ranges::count(shared.options, entry.name, &Entry::name) == 0) shared.options.push_back(entry);
      if (entry.name.starts_with('-')) names.push_back(entry.name.substr(0, entry.name.find(' ')));
      return std::ranges::find(shared.options, entry.name, &Entry::name)->meaning == entry.meaning;
    });
    if (!names.empty()) section.command.meaning += fmt::format(" It takes {}.", fmt::join(names, ", "));
  }
  sections.push_back(std::move(shared));
  return sections;
}

std::string escaped(std::string_view text, std::string_view specials) {
  std::string out;
  for (const char c : text) out += specials.contains(c) ? std::string{'\\', c} : std::string{c};
  return out;
}

}  // namespace

std::string exit_codes_text() {
  std::string out = "Exit codes:";
  for (int code = 0; const char* meaning : exit_meanings) out += fmt::format("\n  {}  {}", code++, meaning);
  return out;
}

std::string commands_in_markdown(const CLI::App& root) {
  std::string out;
  for (const auto& [command, options] : sections_of(root)) {
    out += fmt::format("\n## {}\n\n{}\n", command.name, command.meaning);
    if (!options.empty()) out += "\n| Argument | Meaning |\n|---|---|\n";
    for (const auto& [name, meaning] : options)
      out += fmt::format("| `{}` | {} |\n", escaped(name, "|"), escaped(meaning, "|"));
  }
  return out;
}

std::string man_page(const CLI::App& root) {
  const auto roff = [](std::string_view text) { return "\\&" + escaped(text, "-\\"); };
  std::string out = fmt::format(
      ".TH BYCATCH 1 \"\" \"{}\"\n.SH NAME\nbycatch \\- {}\n.SH SYNOPSIS\n.B bycatch\n.I COMMAND "
      "FILE\n[\\fIOPTION\\fR]...\n.SH DESCRIPTION\nA YAML file names a source, steps and a sink. Each record is "
      "written, filtered, or kept as a dead letter. Start with\n.BR \"bycatch init\" .\n.SH COMMANDS\n",
      root.version(), root.get_description());
  for (const auto& [command, options] : sections_of(root)) {
    out += fmt::format(".SS {}\n{}\n", roff(command.name), roff(command.meaning));
    for (const auto& [name, meaning] : options) out += fmt::format(".TP\n.B {}\n{}\n", roff(name), roff(meaning));
  }
  out += ".SH EXIT STATUS\n";
  for (int code = 0; const char* meaning : exit_meanings) out += fmt::format(".TP\n.B {}\n{}\n", code++, roff(meaning));
  return out +
         ".SH FILES\n.TP\n.I .bycatch/NAME/\nThe state, beside the pipeline file.\n"
         ".TP\n.I share/doc/bycatch/\nThe manual and examples, where the command is installed.\n"
         ".SH SEE ALSO\n.B bycatch reference\nprints every key of a pipeline file.\n";
}

std::string completions(const CLI::App& root, std::span<const std::string> words) {
  if (words.empty()) return {};
  const std::string& last = words.back();
  const CLI::App* app = &root;
  for (const std::string& word : words.first(words.size() - 1)) {
    for (const CLI::App* command : commands_under(*app)) app = command->get_name() == word ? command : app;
  }
  std::vector<std::string> candidates;
  const std::string before = words.size() > 1 ? words[words.size() - 2] : "";
  const CLI::Option* const open = before.starts_with("--") ? app->get_option_no_throw(before) : nullptr;
  if (open != nullptr && open->get_expected_min() > 0) {
    candidates = choices_of(*open);
  } else if (last.starts_with('-')) {
    for (const CLI::Option* option : app->get_options()) candidates.push_back(option->get_name());
  } else if (const auto positionals = app->get_options(&CLI::Option::get_positional); !positionals.empty()) {
    if (before == app->get_name()) candidates = choices_of(*positionals.front());
  } else {
    for (const CLI::App* command : commands_under(*app)) candidates.push_back(command->get_name());
  }
  std::string out;
  for (const std::string& candidate : candidates) out += candidate.starts_with(last) ? candidate + "\n" : "";
  return out;
}

}  // namespace bycatch::cli
