#pragma once

#include "options/component.hpp"

namespace bycatch::file {

/// What to do with an output file that holds something that this pipeline did not write.
enum class Mode : std::uint8_t { refuse, append, overwrite };

struct Path {
  std::string given;     ///< As the user wrote it. It is stored, so that a pipeline's folder can be moved.
  std::string resolved;  ///< As the system needs it.
};

/// A regular file, a pipe, or `-` for standard input or output. Nothing is opened yet.
std::shared_ptr<Source> make_source(Path path);
std::shared_ptr<Sink> make_sink(Path path, Mode mode);

SourceComponent source_component();
SinkComponent sink_component();

}  // namespace bycatch::file
