#pragma once

#include "cel/limits.hpp"
#include "cel/value.hpp"

#include <bycatch/arena.hpp>
#include <bycatch/error.hpp>

#include <cstddef>
#include <cstdint>
#include <expected>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bycatch::cel {

struct CompileOptions {
  /// Names, which may hold dots. Values are later given in this order.
  std::vector<std::string> variables{};
  /// Makes unknown names and bad constant patterns errors of evaluation, which `x || true` absorbs.
  bool defer_unknown_names = false;
};

struct CompileError {
  std::string message{};
  /// The place in the expression, in bytes. The length is 0 at its end.
  std::size_t offset = 0;
  std::size_t length = 0;
  /// The nearest valid name, if any is close. The message already mentions it.
  std::string suggestion{};
};

struct Code;
class Context;

/// A compiled expression. It never changes, so threads may share it; copies are cheap.
class Program {
 public:
  static std::expected<Program, CompileError> compile(std::string_view expression, const CompileOptions& options = {});

  /// If not, any value will do for that variable.
  bool uses(std::string_view variable) const;

 private:
  friend class Evaluator;
  explicit Program(std::shared_ptr<const Code> code) : code_(std::move(code)) {}

  std::shared_ptr<const Code> code_;
};

/// What becomes of NaN and the infinities, which JSON lacks.
enum class NonFinite : std::uint8_t { error, string };

/// Runs programs. One for each thread. Results last as long as the program, the variables and the arena all do.
/// Errors are of the category `validation`.
class Evaluator {
 public:
  /// `parser` opens the arrays of records, and must outlive the evaluator.
  explicit Evaluator(json::Parser& parser, Limits limits = {});
  Evaluator(Evaluator&& other) noexcept;
  ~Evaluator();

  Result<Value> evaluate(const Program& program, std::span<const Value> variables, Arena& arena);
  /// For a condition: any result but a bool is an error.
  Result<bool> test(const Program& program, std::span<const Value> variables, Arena& arena);

  /// An optional stands for its content, and an empty one for null: ask `Value::is_empty_optional` first to tell.
  Result<json::Value> to_json(const Value& value, Arena& arena, NonFinite non_finite = NonFinite::error);

 private:
  Value run(const Program& program, std::span<const Value> variables, Arena& arena);

  std::unique_ptr<Context> context_;
  Limits limits_;
};

}  // namespace bycatch::cel
