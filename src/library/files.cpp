#include <bycatch/files.hpp>

#include "connectors/file/connector.hpp"

namespace bycatch {

std::shared_ptr<Source> lines_source(const std::string& path) {
  return file::make_source(file::Path::of(path, path), file::Content::any);
}
std::shared_ptr<Source> json_lines_source(const std::string& path) {
  return file::make_source(file::Path::of(path, path), file::Content::json);
}
std::shared_ptr<Sink> file_sink(const std::string& path, FileMode mode) {
  return file::make_sink(file::Path::of(path, path), mode);
}

}  // namespace bycatch
