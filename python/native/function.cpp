// A Python function as a step. It runs with the GIL held.

#include "values.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <random>

namespace bycatch::python {
namespace {

enum class Kind : std::uint8_t { map, flat_map, filter };

/// Outputs are borrowed from the call's own list of them.
constexpr ValueType object_type{.id = &typeid(PyObject)};

/// One call's elements. Each has a carrier, such as its window, which its outputs inherit.
class Call final : public Embedded::Work {
 public:
  Call(nb::handle function, nb::handle describe, nb::tuple specials, nb::list elements, nb::list carriers,
       nb::handle more)
      : function_(function),
        describe_(describe),
        specials_(std::move(specials)),
        elements_(std::move(elements)),
        carriers_(std::move(carriers)),
        more_(more) {
    if (elements_.size() != carriers_.size()) throw nb::value_error("each element needs one carrier");
  }

  void process(Kind kind, Batch& batch, Item& item) {
    const std::int64_t index = batch.record_of(item).position;
    PyObject* const element = PyList_GET_ITEM(elements_.ptr(), index);
    PyObject* const result = keep(PyObject_CallOneArg(function_.ptr(), element));
    if (result == nullptr) return fail(batch, item, index);
    if (kind == Kind::map) return batch.replace(item, result, /*owned=*/false);
    if (kind == Kind::filter) {
      const int is_kept = PyObject_IsTrue(result);
      if (is_kept < 0) return fail(batch, item, index);
      return is_kept != 0 ? batch.replace(item, element, /*owned=*/false) : batch.filter(item);
    }
    PyObject* const children = keep(PySequence_Tuple(result));
    if (children == nullptr) return fail(batch, item, index);
    for (const nb::handle child : nb::borrow<nb::tuple>(children)) batch.emit(child.ptr(), object_type);
    batch.split(item);
  }

  nb::tuple result() const { return nb::make_tuple(outputs_, output_carriers_, special_outputs_, dead_); }
  /// Raises what stopped the run as it is, so that its class and its trace reach the caller.
  void rethrow_fatal() const {
    if (fatal_) std::rethrow_exception(fatal_);
  }

 private:
  PyObject* keep(PyObject* made) {
    if (made != nullptr) kept_.push_back(nb::steal(made));
    return made;
  }

  void fail(Batch& batch, Item& item, std::int64_t index) {
    Error error{Category::fatal};
    try {
      const nb::python_error raised;
      error = error_of(describe_(raised.value()));
      exceptions_[index] = nb::borrow(raised.value());
      if (error.category == Category::fatal) fatal_ = std::make_exception_ptr(raised);
    } catch (const nb::python_error&) {
      fatal_ = std::current_exception();
    }
    batch.fail(item, std::move(error));
  }

  bool fill(Chunk& chunk) override {
    chunk.set_stream(memory_stream());
    const auto count = static_cast<std::int64_t>(elements_.size());
    next_ = chunk.add_positions(next_, count);
    return next_ < count;
  }

  bool extend() override { return nb::cast<bool>(more_()); }

  void take_output(std::int64_t position, void* value) override {
    const nb::handle output(static_cast<PyObject*>(value));
    const nb::handle carrier(PyList_GET_ITEM(carriers_.ptr(), position));
    for (const nb::handle special : specials_) {
      if (output.type().is(special)) return special_outputs_.append(nb::make_tuple(output, carrier));
    }
    outputs_.append(output);
    output_carriers_.append(carrier);
  }

  void take_dead(detail::Failed&& failed) override {
    const std::chrono::microseconds first_seen_at = failed.first_seen_at.time_since_epoch();
    dead_.append(nb::make_tuple(elements_[failed.position], carriers_[failed.position], exceptions_.at(failed.position),
                                std::string(name_of(failed.cause->category)), failed.cause->reason, failed.retry_count,
                                first_seen_at.count()));
  }

  void wait(Duration time) override { wait_for(time); }

  nb::handle function_;
  nb::handle describe_;
  nb::tuple specials_;
  nb::list elements_;
  nb::list carriers_;
  nb::handle more_;
  std::int64_t next_ = 0;
  std::vector<nb::object> kept_;
  std::map<std::int64_t, nb::object> exceptions_;  ///< The last of each element.
  std::exception_ptr fatal_;
  nb::list outputs_;
  nb::list output_carriers_;
  nb::list special_outputs_;
  nb::list dead_;
};

/// A chain of this step alone, so that a retry repeats no other.
class Function {
 public:
  Function(const std::string& name, Kind kind, bool expects_more, int attempts, double base, double max,
           double outage_limit)
      : embedded_({.steps = {{.name = name,
                              .output = &object_type,
                              .make_worker = [this, kind] { return std::make_unique<Worker>(call_, kind); },
                              .splits = kind == Kind::flat_map,
                              .reaches_outside = true}},
                   .retry = {attempts, seconds(base), seconds(max), seconds(outage_limit)},
                   .seed = std::random_device()()},
                  expects_more) {}

  /// `more` may add to the lists, and says whether it has.
  nb::tuple run(nb::handle function, nb::handle describe, const nb::tuple& specials, nb::list elements,
                nb::list carriers, nb::handle more) {
    Call call(function, describe, specials, std::move(elements), std::move(carriers), more);
    call_ = &call;
    try {
      embedded_.run(call);
    } catch (const Exception&) {
      call.rethrow_fatal();
      throw;
    }
    return call.result();
  }

 private:
  class Worker final : public StepWorker {
   public:
    Worker(Call*& call, Kind kind) : call_(call), kind_(kind) {}
    void process(Batch& batch) override {
      batch.for_each([&](Item& item) { call_->process(kind_, batch, item); });
    }

   private:
    Call*& call_;
    Kind kind_;
  };

  static Duration seconds(double count) { return std::chrono::round<Duration>(std::chrono::duration<double>(count)); }

  Call* call_ = nullptr;
  Embedded embedded_;
};

}  // namespace

void bind_function(nb::module_& module) {
  nb::enum_<Kind>(module, "Kind")
      .value("MAP", Kind::map)
      .value("FLAT_MAP", Kind::flat_map)
      .value("FILTER", Kind::filter);
  nb::class_<Function>(module, "Function")
      .def(nb::init<const std::string&, Kind, bool, int, double, double, double>())
      .def("run", &Function::run);
}

}  // namespace bycatch::python
