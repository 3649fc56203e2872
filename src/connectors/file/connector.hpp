#pragma once

#include "options/component.hpp"

#include <bycatch/files.hpp>

namespace bycatch::file {

/// What a source expects its lines to be. A file that is plainly something else is refused.
enum class Content : std::uint8_t { any, json };

struct Path {
  std::string given;     ///< As the user wrote it. It is stored, so that a pipeline's folder can be moved.
  std::string resolved;  ///< As the system needs it.

  static Path of(const std::string& given, std::string resolved);
};

/// A regular file, a pipe, or `-` for standard input or output. Nothing is opened yet.
std::shared_ptr<Source> make_source(Path path, Content content);
std::shared_ptr<Sink> make_sink(Path path, FileMode mode);

SourceComponent source_component();
SinkComponent sink_component();

}  // namespace bycatch::file
