#include "support/folder.hpp"

#include "json/parser.hpp"
#include "json/writer.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace bycatch::test {

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string member(std::string_view json, std::string_view path) {
  Arena arena;
  json::Parser parser;
  const auto object = parser.parse(arena.copy(json), arena);
  if (!object) return "(not JSON: " + std::string(json.substr(0, 500)) + ")";
  const std::size_t dot = path.find('.');
  const json::Value* const value = object->find(path.substr(0, dot));
  if (value == nullptr) return "(missing)";
  if (dot != std::string_view::npos) return member(json::to_string(*value), path.substr(dot + 1));
  return value->is(json::Kind::string) ? std::string(parser.decode(*value, arena)) : json::to_string(*value);
}

Folder::Folder() : path_(std::filesystem::temp_directory_path() / "bycatch-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void Folder::write(std::string_view name, std::string_view content) const { std::ofstream(path(name)) << content; }
void Folder::append(std::string_view name, std::string_view content) const {
  std::ofstream(path(name), std::ios::app) << content;
}
bool Folder::has(std::string_view name) const { return std::filesystem::exists(path(name)); }

std::string Folder::read(std::string_view name) const {
  std::ostringstream content;
  content << std::ifstream(path(name)).rdbuf();
  return content.str();
}

pid_t Folder::start(const std::string& command) const {
  const std::string script = fmt::format("cd '{}'; PATH='{}/bin':$PATH; exec </dev/null >.$$.out 2>.$$.err\n{}", path_,
                                         BYCATCH_BINARY_DIR, command);
  const std::array<const char*, 4> arguments = {"bash", "-c", script.c_str(), nullptr};
  pid_t process = 0;
  if (::posix_spawnp(&process, "bash", nullptr, nullptr, const_cast<char**>(arguments.data()), environ) != 0) {
    throw std::runtime_error("cannot start bash");
  }
  return process;
}

Exit Folder::wait(pid_t process) const {
  int status = 0;
  ::waitpid(process, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(fmt::format(".{}.out", process)),
          read(fmt::format(".{}.err", process))};
}

}  // namespace bycatch::test
