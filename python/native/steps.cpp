// The steps of a pipeline file. They run without the GIL.

#include "config/pipeline_file.hpp"
#include "core/text.hpp"
#include "formats/format.hpp"
#include "formats/splitter.hpp"
#include "json/writer.hpp"
#include "triage/redactor.hpp"
#include "values.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace bycatch::python {
namespace {

/// One call's records, as views of Python's own bytes.
class Call final : public Embedded::Work {
 public:
  struct Input {
    std::string_view bytes;
    std::unique_ptr<RecordExtras> extras{};
    bool is_blank = false;
  };
  struct Output {
    std::size_t index;
    std::size_t end;  ///< In `text`.
  };

  explicit Call(std::int64_t first_position) : first_position_(first_position) {}

  std::function<bool()> add_inputs;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  Buffer text;
  std::vector<detail::Failed> dead;

 private:
  bool fill(Chunk& chunk) override {
    chunk.set_stream(memory_stream());
    for (; next_ < inputs.size() && !chunk.full(); ++next_) {
      Input& input = inputs[next_];
      const std::int64_t position = first_position_ + static_cast<std::int64_t>(next_);
      if (input.is_blank) continue;
      input.extras ? chunk.add(input.bytes, position, std::move(*input.extras)) : chunk.add(input.bytes, position);
    }
    return next_ < inputs.size();
  }
  bool extend() override { return add_inputs(); }
  void take_output(std::int64_t position, void* value) override {
    json::write(*static_cast<const json::Value*>(value), text);
    outputs.push_back({static_cast<std::size_t>(position - first_position_), text.size()});
  }
  void take_dead(detail::Failed&& failed) override { dead.push_back(std::move(failed)); }
  void wait(Duration time) override { wait_for(time); }

  std::int64_t first_position_;
  std::size_t next_ = 0;
};

/// As a file source reads a line.
Call::Input line_of(std::string_view line) {
  if (line.starts_with(formats::byte_order_mark)) line.remove_prefix(formats::byte_order_mark.size());
  if (line.ends_with('\n')) line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
  return {.bytes = line, .is_blank = line.find_first_not_of(" \t\r") == std::string_view::npos};
}

/// From the tuple of `bycatch.steps.encode`.
Call::Input message_of(nb::handle message) {
  Call::Input input{view_of(nb::cast<nb::bytes>(message[0])), std::make_unique<RecordExtras>()};
  Envelope envelope{nb::cast<std::optional<std::string>>(message[1])};
  for (const auto [name, value] : nb::cast<nb::dict>(message[2]))
    envelope.headers.push_back({nb::cast<std::string>(name), nb::cast<std::string>(value)});
  if (envelope.key || !envelope.headers.empty())
    input.extras->envelope = std::make_shared<Envelope>(std::move(envelope));
  if (const auto problem = nb::cast<std::optional<std::string>>(message[3]))
    input.extras->defect = {
        .category = Category::poison, .type = "not_json", .message = *problem, .reason = "undecodable"};
  return input;
}

class Steps {
 public:
  Steps(const std::string& path, std::optional<std::string> text, std::vector<std::string> overrides, bool expects_more)
      : loaded_(load({path, std::move(overrides), std::move(text)})),
        redactor_(loaded_.redactions),
        expects_more_(expects_more) {}

  const std::string& text() const { return loaded_.text; }
  const std::map<std::string, std::string>& side_files() const { return loaded_.side_files; }
  std::size_t records_wanted() const { return embedded_ ? embedded_->records_wanted() : 0; }

  /// No other thread may change the lists meanwhile. With no carriers, none are given back. `more` may add to the
  /// lists, and says whether it has.
  nb::tuple run(nb::handle encode, nb::handle decode, const nb::list& elements, const nb::list& carriers,
                std::int64_t first_position, nb::handle more) {
    const bool is_carried = carriers.size() != 0;
    if (is_carried && elements.size() != carriers.size()) throw nb::value_error("each element needs one carrier");
    nb::list messages;
    Call call(first_position);
    call.inputs.reserve(elements.size());
    std::size_t bytes = 0;
    for (const nb::handle element : elements)
      bytes += call.inputs.emplace_back(input_of(element, encode, messages)).bytes.size();
    // Outputs are usually about as many and as long as the inputs.
    call.outputs.reserve(elements.size());
    call.text.room(bytes);
    call.add_inputs = [&] {
      const nb::gil_scoped_acquire held;
      if (!nb::cast<bool>(more())) return false;
      while (call.inputs.size() < elements.size())
        call.inputs.push_back(input_of(PyList_GET_ITEM(elements.ptr(), call.inputs.size()), encode, messages));
      return true;
    };
    {
      const nb::gil_scoped_release released;
      if (!embedded_) embedded_.emplace(loaded_.chain, expects_more_, loaded_.limits);
      embedded_->run(call);
    }

    nb::list outputs;
    nb::list output_carriers;
    for (std::size_t start = 0; const auto [index, end] : call.outputs) {
      const std::string_view json = call.text.view().substr(start, end - start);
      start = end;
      const nb::handle element = PyList_GET_ITEM(elements.ptr(), index);
      if (PyUnicode_Check(element.ptr())) {
        outputs.append(nb::str(json.data(), json.size()));
      } else {
        outputs.append(PyBytes_Check(element.ptr()) ? bytes_of(json) : decode(bytes_of(json), element));
      }
      if (is_carried) output_carriers.append(nb::handle(PyList_GET_ITEM(carriers.ptr(), index)));
    }
    nb::list dead;
    for (detail::Failed& failed : call.dead) {
      const nb::object carrier = is_carried ? nb::object(carriers[failed.position - first_position]) : nb::none();
      dead.append(nb::make_tuple(carrier, fields_of({.failed = std::move(failed)})));
    }
    return nb::make_tuple(outputs, output_carriers, dead);
  }

 private:
  static config::LoadedSteps load(const config::PipelineFile& file) {
    FileSystem files;
    return config::load_steps_alone(file, config::Registry::built_in(), files);
  }

  /// For `Failure._of_native_step`.
  nb::tuple fields_of(Letter letter) {
    const nb::object revealed = redactor_.is_on() ? nb::object(letter_json(letter, loaded_.name)) : nb::none();
    redactor_.mask(letter);
    const detail::Failed& failed = letter.failed;
    const detail::Cause& cause = *failed.cause;
    return nb::make_tuple(
        loaded_.name, cause.step, name_of(cause.category), cause.reason, cause.type, failed.message, cause.trace,
        bytes_of(record_bytes(failed)), failed.element ? nb::object(bytes_of(to_text(*failed.element))) : nb::none(),
        failed.position, failed.retry_count, failed.first_seen_at.time_since_epoch().count(),
        failed.failed_at.time_since_epoch().count(), letter_json(letter, loaded_.name), revealed, cause.pattern);
  }

  Call::Input input_of(nb::handle element, nb::handle encode, nb::list& messages) const {
    Py_ssize_t size = 0;
    char* bytes = nullptr;
    const char* text = PyUnicode_Check(element.ptr()) ? PyUnicode_AsUTF8AndSize(element.ptr(), &size) : nullptr;
    if (PyBytes_Check(element.ptr()) && PyBytes_AsStringAndSize(element.ptr(), &bytes, &size) == 0) text = bytes;
    Call::Input input;
    if (text != nullptr) {
      input = line_of({text, static_cast<std::size_t>(size)});
    } else {
      PyErr_Clear();
      const nb::object message = encode(element);
      messages.append(message);
      input = message_of(message);
    }
    if (input.bytes.size() > loaded_.limits.record_bytes) {
      if (!input.extras) input.extras = std::make_unique<RecordExtras>();
      input.extras->defect = formats::too_large_error(input.bytes.size(), loaded_.limits);
    }
    return input;
  }

  config::LoadedSteps loaded_;
  triage::Redactor redactor_;
  bool expects_more_;
  std::optional<Embedded> embedded_;  ///< Made on first use, since it loads tables and starts programs.
};

}  // namespace

void bind_steps(nb::module_& module) {
  nb::class_<Steps>(module, "Steps")
      .def(nb::init<const std::string&, std::optional<std::string>, std::vector<std::string>, bool>())
      .def_prop_ro("text", &Steps::text)
      .def_prop_ro("side_files", &Steps::side_files)
      .def_prop_ro("records_wanted", &Steps::records_wanted)
      .def("run", &Steps::run);
}

}  // namespace bycatch::python
