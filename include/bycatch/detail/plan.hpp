#pragma once

#include <bycatch/run.hpp>
#include <bycatch/typed_sink.hpp>

namespace bycatch {

class ErrorHandler;
class Plugins;

namespace detail {

using Describe = std::function<std::string(const void*)>;

// Users' types reach the library as plain tables of functions. Virtual classes, std::function and shared_ptr would each
// be compiled again for every step, and would double the time that a chain takes to compile.

enum class Hook : std::uint8_t { setup, start_bundle, finish_bundle, teardown };

/// A step's function or object. The plan takes it over.
struct UserStep {
  void* object;
  void (*destroy)(void* object);
  void* (*copy)(const void* object);  ///< Null if it cannot be copied.
  void (*process)(void* object, Batch& batch);
  void (*hook)(void* object, Hook hook);  ///< Null if it has none.
  const ValueType* output;                ///< Null if it passes its input on.
  bool splits;
};

using Decode = void (*)(Batch& batch);

/// Values in memory, side by side.
struct Elements {
  const void* first = nullptr;
  std::size_t count = 0;
  std::size_t stride = 0;
  void* owner = nullptr;  ///< Null if they are borrowed; otherwise the plan takes it over.
  void (*destroy_owner)(void* owner) = nullptr;
  bool are_move_only = false;
};

/// A composer without its types. All that does not depend on them is compiled once, in the library.
struct Plan {
  struct TaggedOutput {
    std::string name;
    const ListType* list;
    std::shared_ptr<Sink> sink;
  };
  struct ErrorRule {
    const std::type_info* type;
    bool (*matches_current_exception)();
    Category category;
  };

  Plan(const ValueType& type, const Elements& elements, Decode decode);
  Plan(const ValueType& type, std::shared_ptr<Source> source, Decode decode);
  Plan(const Plan& other);
  Plan(Plan&& other) noexcept;
  Plan& operator=(Plan other) noexcept;
  ~Plan();

  Plan with_step(std::string_view name, const UserStep& step, const StepOptions& options) const;
  Plan with_yaml_steps(const std::string& yaml, const Plugins* plugins) const;
  Plan with_formatter(Describe formatter) const;
  Plan with_order(const Describe& key, bool hold_after_dead) const;
  Plan with_tag(TaggedOutput tag) const;
  Plan with_rule(ErrorRule rule) const;
  Plan with_handler(ErrorHandler& handler) const;

  void collect(const ListType& type, void* outputs, const CollectOptions& options, Gathered& result) const;
  /// With `replay`, it runs those dead letters and reads no input.
  RunResult run(std::shared_ptr<Sink> sink, const RunOptions& options, const Selection* replay) const;

  struct Parts;

 private:
  std::unique_ptr<Parts> parts_;
};

}  // namespace detail
}  // namespace bycatch
