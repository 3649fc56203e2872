#include "connectors/gcp/bigquery/connector.hpp"
#include "options/policies.hpp"
#include "runner/causes.hpp"
#include "triage/export.hpp"
#include "values.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <thread>

namespace bycatch::python {
namespace {

/// For a failure of Python code, whose elements only Python can turn into text.
nb::bytes letter(const std::string& pipeline_name, const std::string& step, nb::handle description,
                 const std::string& reason, const nb::bytes& raw, std::optional<std::string> element,
                 std::int64_t position, int retry_count, std::int64_t first_seen_at, std::int64_t failed_at) {
  Error error = error_of(description);
  error.reason = reason;
  detail::Failed failed;
  failed.cause = Causes().find(step, error);
  failed.stream = memory_stream();
  failed.message = error.message;
  failed.raw = view_of(raw);
  failed.element = std::move(element);
  failed.position = position;
  failed.retry_count = retry_count;
  failed.first_seen_at = Time(std::chrono::microseconds(first_seen_at));
  failed.failed_at = Time(std::chrono::microseconds(failed_at));
  return letter_json({.failed = std::move(failed)}, pipeline_name);
}

}  // namespace

Error error_of(nb::handle description) {
  const auto text = [&](int index) { return nb::cast<std::string>(description[index]); };
  return {.category = category_named(text(0)).value(), .type = text(1), .message = text(2), .trace = text(3)};
}

nb::bytes letter_json(const Letter& letter, std::string_view pipeline_name) {
  Buffer out;
  triage::write_letter(letter, pipeline_name, out, [] {});
  return bytes_of(out.view());
}

void wait_for(Duration time) {
  const nb::gil_scoped_acquire held;
  {
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(time);
  }
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace bycatch::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's own signature
  namespace python = bycatch::python;
  // A daemon thread keeps its module's objects alive to the end, which is no leak.
  nanobind::set_leak_warnings(false);
  const nanobind::exception<bycatch::Exception> fatal_error(module, "FatalError", PyExc_RuntimeError);
  module.def("letter", python::letter);
  module.def("letter_columns", bycatch::triage::letter_columns);
  module.def("bigquery_type_of", bycatch::gcp::bigquery::type_of_letter_column);
  const bycatch::Retry usual;
  const auto seconds = [](bycatch::Duration time) { return std::chrono::duration<double>(time).count(); };
  module.attr("USUAL_RETRY") =
      nanobind::make_tuple(usual.attempts, seconds(usual.base), seconds(usual.max), seconds(usual.outage_limit));
  python::bind_function(module);
  python::bind_steps(module);
}
