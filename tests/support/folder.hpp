#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace bycatch::test {

inline constexpr bool is_cloud_build = std::string_view(BYCATCH_BINARY_DIR).ends_with("/cloud");

std::vector<std::string> lines_of(std::string_view text);
/// A member of a JSON object: a string decoded, anything else as its text. A dot goes into an object.
std::string member(std::string_view json, std::string_view path);

struct Exit {
  int code = 0;  ///< 128 + the signal, if one ended it.
  std::string out;
  std::string err;
};

/// A temporary folder, in which shell commands run with `bycatch` on their path.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::string path(std::string_view name = {}) const { return path_ + "/" + std::string(name); }
  void write(std::string_view name, std::string_view content) const;
  void append(std::string_view name, std::string_view content) const;
  std::string read(std::string_view name) const;
  bool has(std::string_view name) const;

  Exit run(const std::string& command) const { return wait(start(command)); }
  pid_t start(const std::string& command) const;
  Exit wait(pid_t process) const;

 private:
  std::string path_;
};

}  // namespace bycatch::test
