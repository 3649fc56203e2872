#pragma once

// The built-in file connectors. A path may be `-` for standard input or output. Nothing is opened until a run.

#include <bycatch/sink.hpp>

namespace bycatch {

/// What to do with an output file that holds something that this pipeline did not write.
enum class FileMode : std::uint8_t { refuse, append, overwrite };

/// A record for each line that is not blank.
std::shared_ptr<Source> lines_source(const std::string& path);
/// The same, but a file that is plainly not JSON Lines is refused. Use it as `from<Json>(json_lines_source(path))`.
std::shared_ptr<Source> json_lines_source(const std::string& path);
/// A line for each element, from its `Codec`; exactly once, in a regular file.
std::shared_ptr<Sink> file_sink(const std::string& path, FileMode mode = FileMode::refuse);

}  // namespace bycatch
