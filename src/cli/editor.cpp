#include "cli/editor.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace bycatch::cli {
namespace {

std::string editor_command() {
  for (const char* name : {"VISUAL", "EDITOR"}) {
    const char* const command = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    if (command != nullptr && *command != '\0') return command;
  }
  fatal(usage_error, "give the new record with --record, --from or a pipe, or set $EDITOR");
}

}  // namespace

std::string read_whole(FileSystem& files, const std::string& path) {
  const std::unique_ptr<File> file = files.open(path, FileSystem::Mode::read);
  std::string text;
  std::array<char, 1 << 16> piece{};
  while (const std::size_t bytes = file->read(piece.data(), piece.size())) text.append(piece.data(), bytes);
  return text;
}

std::string edit_in_editor(FileSystem& files, const std::string& directory, std::string_view text) {
  // The variable may hold options too, so a shell reads it, as in git.
  const std::string script = editor_command() + " \"$1\"";
  files.make_directory(directory, /*is_private=*/true);
  const std::string path = real_path(fmt::format("{}/edit-{}.txt", directory, ::getpid()));
  files.remove(path);
  const std::shared_ptr<void> removes(nullptr, [&](void*) { ::unlink(path.c_str()); });
  files.open(path, FileSystem::Mode::append_private)->write(text);

  const std::array<const char*, 6> words = {"sh", "-c", script.c_str(), "sh", path.c_str(), nullptr};
  pid_t editor = 0;
  int status = 0;
  if (::posix_spawn(&editor, "/bin/sh", nullptr, nullptr, const_cast<char**>(words.data()), environ) != 0 ||
      ::waitpid(editor, &status, 0) != editor || status != 0) {
    fatal("editor", "the editor failed, so nothing was changed");
  }
  return read_whole(files, path);
}

}  // namespace bycatch::cli
