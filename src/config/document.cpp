#include "config/document.hpp"

#include "core/text.hpp"
#include "formats/splitter.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <ranges>
#include <sstream>

namespace bycatch::config {
namespace {

using Kind = Setting::Kind;

Place place_of(const YAML::Mark& mark) { return {std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1}; }

class Converter {
 public:
  Converter(std::string_view text, Problems& problems) : text_(text), problems_(problems) {}

  Setting convert(const YAML::Node& node, int depth) {
    // Aliases can make a short file endless.
    if (depth > 64 || ++nodes_ > 200'000) {
      throw YAML::Exception(node.Mark(), "the file is nested over 64 levels deep, or has over 200,000 values");
    }
    Setting setting{.kind = Kind::null, .place = place_of(node.Mark())};
    if (node.IsScalar()) {
      setting.kind = Kind::scalar;
      setting.text = node.Scalar();
      setting.is_quoted = node.Tag() != "?";
      // YAML takes the start of `!record.test || other` for a tag, and would drop it in silence.
      if (starts_with_tag(node)) {
        problems_.add(setting.place, "YAML reads the start of a value that begins with ! as a tag",
                      "put quotes around the value");
        setting.is_broken = true;
      }
    } else if (node.IsSequence()) {
      setting.kind = Kind::list;
      for (const YAML::Node& element : node) setting.children.push_back(convert(element, depth + 1));
    } else if (node.IsMap()) {
      setting.kind = Kind::map;
      convert_members(node, depth, setting);
    }
    return setting;
  }

 private:
  bool starts_with_tag(const YAML::Node& node) const {
    const std::string_view rest = text_.substr(std::min<std::size_t>(node.Mark().pos, text_.size()));
    return rest.starts_with('!') && !rest.starts_with("!!str ");
  }

  void convert_members(const YAML::Node& node, int depth, Setting& map) {
    std::vector<Setting> merged;
    for (const auto& member : node) {
      Setting child = convert(member.second, depth + 1);
      child.key = member.first.IsNull() ? "null" : member.first.Scalar();
      child.key_place = place_of(member.first.Mark());
      if (child.kind == Kind::null) child.place = child.key_place;
      if (child.key == "<<" && child.kind == Kind::map) {
        merged = std::move(child.children);
      } else if (const Setting* const first = map.find(child.key)) {
        problems_.add(child.key_place, fmt::format("`{}` is given twice", printable(child.key)),
                      fmt::format("the first is on line {}", first->key_place.line));
      } else {
        map.children.push_back(std::move(child));
      }
    }
    for (Setting& child : merged) {
      if (map.find(child.key) == nullptr) map.children.push_back(std::move(child));
    }
  }

  std::string_view text_;
  Problems& problems_;
  int nodes_ = 0;
};

std::string_view line_of(std::string_view text, int number) {
  for (; number > 1 && text.contains('\n'); --number) text.remove_prefix(text.find('\n') + 1);
  text = number > 1 ? "" : text.substr(0, text.find('\n'));
  return text.ends_with('\r') ? text.substr(0, text.size() - 1) : text;
}

std::string help_for_syntax(std::string_view line) {
  if (line.substr(0, line.find_first_not_of(" \t")).contains('\t')) return "YAML is indented with spaces, not tabs";
  if (line.contains("${")) return R"(inside { } or [ ], put quotes around a variable: "${NAME}")";
  if (line.contains(" ? ") || line.contains("record."))
    return "put quotes around a rule that holds `: ` or ` #`, or that starts with a quote or one of ! [ {";
  if (line.contains(": %")) return "put quotes around a value that starts with %";
  return "";
}

/// Where a problem is, and its length if that is known. Quotes, escapes and folded lines make a value differ from the
/// file's text, so it walks both and skips what only the file has.
std::pair<Place, std::optional<std::size_t>> locate(const Problem& problem, std::string_view text) {
  if (problem.text.empty()) return {problem.place, std::nullopt};
  std::size_t at = line_of(text, problem.place.line).data() - text.data() + problem.place.column - 1;
  if (at >= text.size() || text[at] == '&' || text[at] == '*') return {problem.place, std::nullopt};
  if (std::string_view("\"'|>").contains(text[at])) ++at;
  if (text[at - 1] == '|' || text[at - 1] == '>') at = text.find('\n', at);
  const std::string_view wanted = std::string_view(problem.text).substr(0, problem.offset + 1);
  for (const char c : wanted) {
    if (is_space(c)) continue;
    at = text.find(c, at);
    if (at++ == std::string_view::npos) return {problem.place, std::nullopt};
  }
  if (problem.offset < problem.text.size() && !is_space(wanted.back())) --at;
  const std::string_view before = text.substr(0, at);
  return {{static_cast<int>(std::ranges::count(before, '\n')) + 1, static_cast<int>(at - before.rfind('\n'))},
          problem.length};
}

Setting* element_of(Setting& list, const std::string& name) {
  for (std::size_t index = 0; index < list.children.size(); ++index) {
    if (list.children[index]["name"].text == name || std::to_string(index) == name) return &list.children[index];
  }
  return nullptr;
}

void move_to_command_line(Setting& setting) {
  setting.place = setting.key_place = {};
  for (Setting& child : setting.children) move_to_command_line(child);
}

/// Those that were written into the file itself. The line keeps its length.
void hide_passwords(std::string& line) {
  const auto hide = [&](std::size_t start, std::size_t end) {
    if (start < std::min(end, line.size())) std::fill(&line[start], &line[std::min(end, line.size())], '*');
  };
  if (const std::size_t user = line.find("://"); user != std::string::npos && line.contains('@'))
    hide(line.find_first_not_of(':', line.find(':', user + 3)), line.rfind('@'));
  for (const std::string_view word : {"password", "secret", "bearer", "routing_key"}) {
    for (std::size_t at = 0; (at = line.find(word, at)) != std::string::npos;) {
      at += word.size();
      const std::size_t value = line.find_first_not_of(":= \"'", at);
      if (value != std::string::npos && line.find_first_of(":=", at) < value && line[value] != '$')
        hide(value, line.find_first_of("\"',}", value));
    }
  }
}

/// yaml-cpp takes a comma outside any list or map for an empty document, and never gets past it.
void refuse_endless_documents(const std::string& text) {
  struct Starts final : YAML::EventHandler {
    using Mark = YAML::Mark;
    void OnDocumentStart(const Mark& mark) override {
      if (mark.pos == last) throw YAML::ParserException(mark, "this cannot stand outside a list or a map");
      last = mark.pos;
    }
    void OnDocumentEnd() override {}
    void OnNull(const Mark&, YAML::anchor_t) override {}
    void OnAlias(const Mark&, YAML::anchor_t) override {}
    void OnScalar(const Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
    void OnSequenceStart(const Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(const Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnMapEnd() override {}
    int last = -1;
  } starts;
  std::istringstream in(text);
  for (YAML::Parser parser(in); parser.HandleNextDocument(starts);) {
  }
}

}  // namespace

Setting parse_yaml(const std::string& text, Problems& problems) {
  try {
    refuse_endless_documents(text);
    const std::vector<YAML::Node> documents = YAML::LoadAll(text);
    if (documents.size() > 1 && !documents[1].IsNull()) {
      problems.add(place_of(documents[1].Mark()), "a second YAML document begins here; a file holds one pipeline");
    }
    return Converter(text, problems).convert(documents.empty() ? YAML::Node() : documents[0], 0);
  } catch (const YAML::Exception& error) {
    const Place place = place_of(error.mark);
    problems.add(place, "not valid YAML: " + printable(error.msg), help_for_syntax(line_of(text, place.line)));
    return {.is_broken = true};
  }
}

void substitute_environment(Setting& setting, Problems& problems) {
  for (Setting& child : setting.children) substitute_environment(child, problems);
  std::string& text = setting.text;
  for (std::size_t at = 0; (at = text.find("${", at)) != std::string::npos;) {
    if (at > 0 && text[at - 1] == '$') {
      text.erase(at, 1);
      continue;
    }
    const std::size_t close = text.find('}', at);
    const std::string name = text.substr(at + 2, close - at - 2);
    const char* const value = close != std::string::npos ? std::getenv(name.c_str()) : nullptr;
    if (value == nullptr) {
      problems.add(setting.place,
                   close == std::string::npos ? "`${` is never closed"
                                              : fmt::format("the environment variable {} is not set", printable(name)),
                   "write `$${` for a literal `${`");
      setting.is_broken = true;
      return;
    }
    text.replace(at, close + 1 - at, value);
    at += std::string_view(value).size();
    setting.is_secret = true;
  }
}

void apply_override(Setting& root, const std::string& assignment, Problems& problems) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0) {
    problems.add({}, "expected KEY=VALUE, such as source.file.path=other.jsonl");
    return;
  }
  Setting* setting = &root;
  for (const auto part : std::views::split(std::string_view(assignment).substr(0, equals), '.')) {
    const std::string key(part.begin(), part.end());
    if (setting->kind == Kind::list) {
      setting = element_of(*setting, key);
      if (setting != nullptr) continue;
      problems.add({}, fmt::format("no element of the list has the name or the index `{}`", printable(key)));
      return;
    }
    if (setting->kind == Kind::scalar && key == "path") {
      // `file: in.jsonl` is short for `file: {path: in.jsonl}`.
      setting->text.clear();
    } else if (setting->kind == Kind::scalar) {
      problems.add({}, fmt::format("`{}` holds a value in the file, so it has no `{}`", printable(setting->key),
                                   printable(key)));
      return;
    }
    setting->kind = Kind::map;
    Setting* const child = setting->find(key);
    setting = child != nullptr ? child : &setting->children.emplace_back(Setting{.key = key});
  }
  Setting value{.kind = Kind::scalar, .text = assignment.substr(equals + 1)};
  if (value.text.starts_with('[') || value.text.starts_with('{')) {
    Problems syntax;
    if (Setting parsed = parse_yaml(value.text, syntax); syntax.list().empty()) value = std::move(parsed);
    move_to_command_line(value);
  }
  value.key = setting->key;
  value.key_place = setting->key_place;
  *setting = std::move(value);
}

std::string render(const Problems& problems, const std::string& path, const std::string& text) {
  std::vector<Problem> sorted = problems.list();
  std::ranges::stable_sort(sorted, {}, &Problem::place);
  std::string out;
  for (const Problem& problem : sorted) {
    if (problem.place.line == 0) {
      out += fmt::format("--set: error: {}\n", problem.message);
    } else {
      const auto [place, length] = locate(problem, text);
      std::string line(line_of(text, place.line));
      std::ranges::replace(line, '\t', ' ');
      hide_passwords(line);
      const std::size_t start = std::min<std::size_t>(place.column - 1, line.size());
      const std::string carets = underline(line, start, length.value_or(line.find_first_of(" ,:}]", start) - start));
      out += fmt::format("{}:{}:{}: error: {}\n{:>5} | {}\n      | {}\n", path, place.line, carets.find('^') + 1,
                         problem.message, place.line, printable(line), carets);
    }
    if (!problem.help.empty()) out += fmt::format("      = help: {}\n", problem.help);
  }
  return out + fmt::format("{} problem{} in {}", sorted.size(), sorted.size() == 1 ? "" : "s", path);
}

std::string read_yaml_text(const std::string& path, FileSystem& files) {
  constexpr std::size_t max_bytes = 1 << 20;
  std::string text = files.open(path, FileSystem::Mode::read)
                         ->read_string(0, std::min<std::size_t>(files.info(path).value().size, max_bytes + 1));
  if (text.size() > max_bytes)
    fatal(usage_error, fmt::format("{} is over {}, too large for a YAML file", path, size_text(max_bytes)));
  if (!is_text(text)) fatal(usage_error, fmt::format("{} is not UTF-8 text; save it as UTF-8", path));
  if (text.starts_with(formats::byte_order_mark)) text.erase(0, formats::byte_order_mark.size());
  return text;
}

}  // namespace bycatch::config
