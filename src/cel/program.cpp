#include "cel/program.hpp"

#include "cel/compiler.hpp"
#include "cel/context.hpp"
#include "cel/parser.hpp"
#include "cel/to_json.hpp"

#include <algorithm>

namespace bycatch::cel {
namespace {

[[gnu::cold]] std::unexpected<Error> to_error(const Value& error) {
  const Failure& failure = error.failure();
  return std::unexpected(Error{.type = std::string(failure.type),
                               .message = std::string(failure.message),
                               .pattern = std::string(failure.pattern)});
}

}  // namespace

std::expected<Program, CompileError> Program::compile(std::string_view expression, const CompileOptions& options) {
  try {
    return Program(generate(parse(expression), options));
  } catch (CompileError& error) {
    return std::unexpected(std::move(error));
  }
}

bool Program::uses(std::string_view variable) const {
  return std::ranges::find(code_->used_variables, variable) != code_->used_variables.end();
}

Evaluator::Evaluator(json::Parser& parser, Limits limits)
    : context_(std::make_unique<Context>(parser)), limits_(limits) {}
Evaluator::Evaluator(Evaluator&& other) noexcept = default;
Evaluator::~Evaluator() = default;

inline Value Evaluator::run(const Program& program, std::span<const Value> variables, Arena& arena) {
  const Code& code = *program.code_;
  Context& context = *context_;
  if (variables.size() != code.variable_count) fatal("internal", "a rule was given the wrong number of variables");
  context.begin(arena, limits_);
  context.bind(variables, code.local_count);
  Value result = code.root->evaluate(context);
  // Past a limit, operations give up with any value at all, and `||` may have absorbed their errors.
  if (context.is_exhausted()) result = context.limit_error();
  return result;
}

Result<Value> Evaluator::evaluate(const Program& program, std::span<const Value> variables, Arena& arena) {
  const Value result = run(program, variables, arena);
  if (result.is_error()) return to_error(result);
  return result;
}

Result<bool> Evaluator::test(const Program& program, std::span<const Value> variables, Arena& arena) {
  const Value result = run(program, variables, arena);
  if (result.is(Kind::boolean)) return result.as_bool();
  return to_error(context_->not_a_bool(result));
}

Result<json::Value> Evaluator::to_json(const Value& value, Arena& arena, NonFinite non_finite) {
  if (const json::Value* source = value.source()) return *source;
  context_->begin(arena, limits_);
  const auto converted = cel::to_json(*context_, value, non_finite);
  if (context_->is_exhausted()) return to_error(context_->limit_error());
  if (!converted) return to_error(converted.error());
  return *converted;
}

}  // namespace bycatch::cel
