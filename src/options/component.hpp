#pragma once

#include "json/value.hpp"
#include "options/option.hpp"

#include <bycatch/membership.hpp>
#include <bycatch/sink.hpp>

namespace bycatch {

/// Takes a record, or why one could not be read, and says whether to go on. The value lasts only for the call.
using TakeRecord = std::function<bool(const Result<json::Value>&)>;
using RecordReader = std::function<void(const TakeRecord&)>;

/// What a component is built with, beside its settings.
struct Workshop {
  Problems& problems;
  std::string file{};       ///< The pipeline file's name.
  std::string directory{};  ///< Paths in the file are relative to this.
  Limits limits{};
  /// For a table beside the pipeline, in any format that a file source reads. Nothing is read until it is called.
  RecordReader (*open_side_file)(const Setting& path, Workshop& workshop) = nullptr;

  std::string pipeline_name{};
  bool names_its_state = false;               ///< The file has `state_dir` or `store`.
  bool builds_letter_target = false;          ///< The sink that is being built is to get dead letters.
  std::vector<std::string> letter_columns{};  ///< Every member that such a letter can have.
  bool keeps_order = false;                   ///< The file has `order`.
  /// For a source that reads a queue, if copies can share the store. `take_seat` hears the partition to read into.
  std::function<std::shared_ptr<Membership>(std::string queue, std::function<void(std::string)> take_seat)>
      make_seats{};

  /// A path from the file, as the system needs it.
  std::string resolve(const std::string& path) const {
    return path == "-" || path.starts_with('/') || directory.empty() ? path : directory + "/" + path;
  }
  /// `deals.yaml:7:5`: a rule's stack trace.
  std::string trace_of(Place place) const {
    return file + ":" + std::to_string(place.line) + ":" + std::to_string(place.column);
  }
};

/// A step, source or sink that a pipeline file can name.
template <class Product>
struct Component {
  /// The first is the key that names it. A step may have more, which stand beside that key.
  std::vector<Option> options;
  /// Gets the validated map that holds those keys. It reports its own problems, opens no input and writes nothing.
  std::function<Product(const Setting&, Workshop&)> make;

  const std::string& name() const { return options.front().name; }
};

using StepComponent = Component<Step>;
/// A source, and the step that turns its records into JSON values.
struct Input {
  std::shared_ptr<Source> source;
  Step decoder;
};
using SourceComponent = Component<Input>;
using SinkComponent = Component<std::shared_ptr<Sink>>;

}  // namespace bycatch
