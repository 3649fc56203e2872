#pragma once

#include <bycatch/detail/workers.hpp>
#include <bycatch/error_handler.hpp>
#include <bycatch/json.hpp>
#include <bycatch/source.hpp>

namespace bycatch {

/// A function that `map` can call with a T. It returns a value, or `std::expected` of one.
template <class F, class T>
concept MapFunction = detail::Takes<F, T> && !std::is_void_v<detail::Output<F, T>>;
template <class F, class T>
concept FilterFunction = std::invocable<F&, const T&> && std::constructible_from<bool, detail::Output<F, T>>;
template <class F, class T>
concept FlatMapFunction = detail::Takes<F, T> && requires { typename detail::ElementOf<detail::Output<F, T>>; };
/// An object with one `process(const T&, Emitter<U>&)` that returns void or `std::expected<void, E>`. It may also have
/// `setup()`, `start_bundle()`, `finish_bundle()` and `teardown()`.
template <class Object, class T>
concept StepObject = requires { typename detail::Emitted<Object>; } &&
                     detail::Takes<detail::Process<Object>, T, Emitter<detail::Emitted<Object>>&>;

/// A chain that ends in a sink. Its methods block, and throw `Exception` for a fatal error.
class Job {
 public:
  Job(detail::Plan plan, std::shared_ptr<Sink> sink) : plan_(std::move(plan)), sink_(std::move(sink)) {}

  /// Runs with checkpoints and stored dead letters, from where the last run with this state folder stopped.
  [[nodiscard]] RunResult run(const RunOptions& options) const { return plan_.run(sink_, options, nullptr); }
  /// Runs today's steps on the stored bytes of open dead letters, and reads no new input. Of a record that was split,
  /// only the child that failed is written. A letter that fails again keeps its id.
  [[nodiscard]] RunResult replay(const RunOptions& options, const Selection& which = {}) const {
    return plan_.run(sink_, options, &which);
  }

 private:
  detail::Plan plan_;
  std::shared_ptr<Sink> sink_;
};

namespace detail {
/// The element type after a step that did not compile. It silences the errors that would follow from the first.
struct Broken {};
}  // namespace detail

/// A chain of named steps whose elements are now of type T. Nothing runs until `collect` or `Job::run`.
///
/// Ownership: a composer is immutable, and each method returns a new one. It keeps a copy of each function. A step's
/// input is destroyed when the step has returned, so an output must own its data.
///
/// A function gets its input as `const T&`, or as a copy if it asks for `T&&` or `T&`; a failure can then show the
/// input intact. Only a value that cannot be copied is moved into the function.
///
/// Thread safety: each worker thread calls its own copy of a function; a function that cannot be copied limits the run
/// to one thread. After a retry or a crash, steps may see an element again.
template <class T>
class [[nodiscard]] Composer {
 public:
  explicit Composer(const detail::Plan& plan) : plan_(plan) {}

  template <class F>
  auto map(std::string_view name, F function, const StepOptions& options = {}) const {
    if constexpr (is_broken) {
      return *this;
    } else if constexpr (!MapFunction<F, T>) {
      static_assert(never<F>,
                    "bycatch: map() needs a function that takes the previous step's output and returns a value");
      return Composer<detail::Broken>(plan_);
    } else {
      return then<detail::Map, detail::Output<F, T>>(name, function, options);
    }
  }

  /// The function returns a range. If it throws, even while the range is being read, nothing of it is emitted.
  template <class F>
  auto flat_map(std::string_view name, F function, const StepOptions& options = {}) const {
    if constexpr (is_broken) {
      return *this;
    } else if constexpr (!FlatMapFunction<F, T>) {
      static_assert(never<F>,
                    "bycatch: flat_map() needs a function that takes the previous step's output and returns a range");
      return Composer<detail::Broken>(plan_);
    } else {
      return then<detail::FlatMap, detail::ElementOf<detail::Output<F, T>>>(name, function, options);
    }
  }

  /// An element that the predicate turns down is counted as filtered, and is no failure.
  template <class F>
  Composer filter(std::string_view name, F predicate, const StepOptions& options = {}) const {
    if constexpr (is_broken) {
      return *this;
    } else if constexpr (!FilterFunction<F, T>) {
      static_assert(
          never<F>,
          "bycatch: filter() needs a function that takes the previous step's output as const and returns bool");
      return *this;
    } else {
      return then<detail::Filter, T>(name, predicate, options);
    }
  }

  template <class Object>
  auto apply(std::string_view name, Object object, const StepOptions& options = {}) const {
    if constexpr (is_broken) {
      return *this;
    } else if constexpr (!StepObject<Object, T>) {
      static_assert(never<Object>,
                    "bycatch: apply() needs an object with process(const Input&, bycatch::Emitter<Output>&), where "
                    "Input is the previous step's output");
      return Composer<detail::Broken>(plan_);
    } else {
      return then<detail::Apply, detail::Emitted<Object>>(name, object, options);
    }
  }

  /// Built-in steps, written as the list under `steps:` in a pipeline file. Strings are first parsed as JSON.
  Composer<Json> steps(const std::string& yaml, const Plugins* plugins = nullptr) const {
    static_assert(is_broken || std::same_as<T, Json> || std::same_as<T, std::string>,
                  "bycatch: steps() needs elements of type bycatch::Json or std::string");
    return Composer<Json>(plan_.with_yaml_steps(yaml, plugins));
  }

  /// How the present elements appear in failures. Called only when one fails; if it throws, the failure is still kept.
  template <class F>
  Composer formatted_by(F formatter) const {
    if constexpr (!std::is_invocable_v<const F&, const T&>) {
      static_assert(
          is_broken || never<F>,
          "bycatch: formatted_by() needs a function that takes the previous step's output as const and returns text");
      return *this;
    } else {
      return Composer(plan_.with_formatter([formatter = std::move(formatter)](const void* value) {
        return std::string(std::invoke(formatter, *static_cast<const T*>(value)));
      }));
    }
  }

  /// Gives exceptions of type E, or derived from it, this category in all steps. The first rule that matches wins. It
  /// also holds for `std::expected<U, E>`, where E is an exception or a type of your own.
  template <class E>
  Composer categorize(Category category) const {
    const auto matches = [] {
      try {
        throw;
      } catch (const E&) {
        return true;
      } catch (...) {
        return false;
      }
    };
    return Composer(plan_.with_rule({&typeid(E), matches, category}));
  }

  /// Elements for which `key` gives the same string never overtake each other, and the chain runs on one thread. With
  /// `hold_after_dead`, a dead letter holds its key's later elements until it is resolved. It comes right after `from`.
  template <class F>
  Composer order_by(F key, bool hold_after_dead = false) const {
    return Composer(plan_.with_order(
        [key](const void* value) { return std::string(detail::call(key, *static_cast<const T*>(value))); },
        hold_after_dead));
  }

  /// Declares an extra output. `collect` gathers it; a durable run needs its sink.
  template <class U>
  Composer tag(const Tag<U>& tag, std::shared_ptr<Sink> sink = nullptr) const {
    return Composer(plan_.with_tag({tag.name, &detail::ListOf<U>::type, std::move(sink)}));
  }

  /// Also gives the handler each failure of the source, the steps and the sinks.
  Composer report_to(ErrorHandler& handler) const { return Composer(plan_.with_handler(handler)); }

  /// Runs in memory, retries included. It throws `Exception` for a fatal error, such as running out of memory.
  Collected<T> collect(const CollectOptions& options = {}) const {
    Collected<T> result;
    plan_.collect(detail::ListOf<T>::type, &result.outputs, options, result);
    return result;
  }

  /// A `SinkOf<T>` or, if T has a `Codec`, a sink of bytes such as `file_sink`.
  template <std::derived_from<Sink> S>
  Job to(std::shared_ptr<S> sink) const {
    if constexpr (requires { typename S::Value; }) {
      static_assert(is_broken || std::is_same_v<typename S::Value, T>,
                    "bycatch: to() needs a sink of the last step's output type");
    } else {
      constexpr bool has_bytes = Encodable<T>;
      static_assert(is_broken || has_bytes,
                    "bycatch: this sink takes bytes; specialize bycatch::Codec for the last step's output, or map it "
                    "to a string");
    }
    return {plan_, std::move(sink)};
  }

 private:
  static constexpr bool is_broken = std::same_as<T, detail::Broken>;
  template <class>
  static constexpr bool never = false;

  template <class Kind, class U, class F>
  Composer<U> then(std::string_view name, F& function, const StepOptions& options) const {
    constexpr bool keeps_input = std::same_as<Kind, detail::Filter>;
    static_assert(keeps_input || !detail::is_view<U>,
                  "bycatch: a step must return a value that owns its data; a view would outlive the step's input");
    using Functions = detail::StepFunctions<Kind, T, F>;
    detail::UserStep step{static_cast<void*>(new F(static_cast<F&&>(function))),
                          detail::delete_as<F>,
                          nullptr,
                          Functions::process,
                          nullptr,
                          nullptr,
                          false};
    if constexpr (!is_move_only<F>) step.copy = Functions::copy;
    if constexpr (detail::HasHooks<typename Functions::Object>) step.hook = Functions::hook;
    if constexpr (!keeps_input) step.output = &detail::value_type<U>;
    step.splits = !keeps_input && !std::same_as<Kind, detail::Map>;
    return Composer<U>(plan_.with_step(name, step, options));
  }

  detail::Plan plan_;
};

/// A record with all that its source knows of it: `from<Message>(source)`.
struct Message {
  std::string bytes;
  std::int64_t position = 0;
  Envelope envelope;
};

template <>
struct Codec<Message> {
  static std::string encode(const Message& message) { return message.bytes; }
};

namespace detail {

template <class T>
void decode(Batch& batch) {
  batch.for_each([&](Item& item) {
    const Record& record = batch.record_of(item);
    if constexpr (std::same_as<T, Message>) {
      const bool has_envelope = record.extras != nullptr && record.extras->envelope;
      batch.replace(item, batch.make<T>(T{std::string(record.bytes), record.position,
                                          has_envelope ? *record.extras->envelope : Envelope()}));
    } else {
      batch.replace(item, batch.make<T>(Codec<T>::decode(record.bytes)));
    }
  });
}

template <class T>
Composer<T> from_elements(const Elements& elements) {
  if constexpr (Decodable<T>) {
    return Composer<T>(Plan(borrowed_type<T>, elements, decode<T>));
  } else {
    return Composer<T>(Plan(borrowed_type<T>, elements, nullptr));
  }
}

}  // namespace detail

/// Starts from values in memory. An lvalue vector, array or span is borrowed, and must stay as it is until the last
/// run. A vector that is an rvalue is taken over, and any other range is copied. A durable run needs a `Codec` for the
/// elements, and continues after those that it has read, which must not have changed.
template <class Range, class T = detail::ElementOf<Range>>
Composer<T> from(Range&& range) {
  constexpr bool is_lvalue = std::is_lvalue_reference_v<Range>;
  static_assert(!is_lvalue || !is_move_only<T>, "bycatch: these elements cannot be copied; pass them with std::move");
  if constexpr (is_lvalue && requires { std::data(range) + std::size(range); }) {
    return detail::from_elements<T>({std::data(range), std::size(range), sizeof(T)});
  } else if constexpr (std::same_as<T, bool>) {
    static_assert(!std::same_as<T, bool>, "bycatch: bools must come in a named array or span");
  } else {
    auto owned = std::make_unique<std::vector<T>>();
    if constexpr (std::same_as<Range, std::vector<T>>) {
      owned->swap(range);
    } else if constexpr (!is_move_only<T>) {
      for (auto&& element : range) owned->push_back(element);
    } else {
      for (auto&& element : range) owned->push_back(std::move(element));
    }
    return detail::from_elements<T>(
        {owned->data(), owned->size(), sizeof(T), owned.release(), detail::delete_as<std::vector<T>>, is_move_only<T>});
  }
}

template <class T>
Composer<T> from(std::initializer_list<T> values) {
  return from(std::vector<T>(values));
}

/// Starts from a source, whose records are decoded by `Codec<T>` in a step named `decode`.
template <class T = std::string, std::derived_from<Source> S>
Composer<T> from(std::shared_ptr<S> source) {
  constexpr bool can_decode = Decodable<T> || std::same_as<T, Message>;
  static_assert(can_decode, "bycatch: from<T>(source) needs bycatch::Codec<T>::decode");
  return Composer<T>(detail::Plan(detail::value_type<T>, std::move(source), detail::decode<T>));
}

/// Binds side inputs: the step calls `function(element, sides...)`, or `process(element, out, sides...)`. They are
/// moved or copied in once, and all threads share them as const. Pass `std::cref(table)` to borrow one.
template <class F, class... Sides>
auto with_side_inputs(F function, Sides... sides) {
  return detail::WithSides<F, std::unwrap_reference_t<Sides>...>{
      std::move(function), std::make_shared<std::tuple<std::unwrap_reference_t<Sides>...>>(std::move(sides)...)};
}

}  // namespace bycatch
