#pragma once

#include "cel/limits.hpp"
#include "cel/value.hpp"

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace bycatch::cel {

/// An `Error` in an arena.
struct Failure {
  std::string_view type;
  std::string_view pattern;
  std::string_view message;
};

/// The values of `Error::type`.
namespace errors {
inline constexpr std::string_view missing_field = "missing_field";
inline constexpr std::string_view wrong_type = "wrong_type";
inline constexpr std::string_view bad_value = "bad_value";
inline constexpr std::string_view arithmetic = "arithmetic";
inline constexpr std::string_view unknown_name = "unknown_name";
inline constexpr std::string_view limit = "rule_limit";
}  // namespace errors

/// What an evaluation has learned about one container, so that loops do not learn it again.
struct Memo {
  const void* container = nullptr;
  std::span<const json::Value> elements{};
  const Index* index = nullptr;
  int searches = 0;
};

/// The state of one evaluation: variables, memory, and what is left of its limits.
class Context {
 public:
  explicit Context(json::Parser& parser) : parser_(parser) {}

  void begin(Arena& arena, const Limits& limits) {
    arena_ = &arena;
    steps_left_ = limits.steps;
    bytes_left_ = std::min<std::int64_t>(limits.bytes, INT32_MAX);  // A value's size has 32 bits.
    too_deep_ = false;
    memos_ = {};
    memo_count_ = 0;
  }
  void bind(std::span<const Value> variables, std::size_t local_count) {
    variables_ = variables.data();
    if (locals_.size() < local_count) locals_.resize(local_count);
  }

  const Value& variable(std::size_t slot) const { return variables_[slot]; }
  Value& local(std::size_t slot) { return locals_[slot]; }
  Arena& arena() { return *arena_; }
  json::Parser& parser() { return parser_; }

  // These return false once any limit is passed. The caller then gives up, with whatever value.
  bool spend(std::size_t steps) {
    steps_left_ -= static_cast<std::int64_t>(steps);
    return !is_exhausted();
  }
  bool scan(std::size_t bytes) { return spend(bytes / 16); }
  bool reserve(std::size_t bytes) {
    bytes_left_ -= static_cast<std::int64_t>(bytes);
    return !is_exhausted();
  }
  bool descend(int depth) {
    if (depth > max_value_depth) {
      too_deep_ = true;
      steps_left_ = -1;
    }
    return spend(1);
  }
  bool is_exhausted() const { return (steps_left_ | bytes_left_) < 0; }

  /// Null past a limit.
  template <class T>
  T* allocate(std::size_t count) {
    return reserve(count * sizeof(T)) ? arena_->allocate<T>(count) : nullptr;
  }
  Value copy_string(std::string_view text) {
    return reserve(text.size()) ? Value::string(arena_->copy(text)) : limit_error();
  }
  Value some(const Value& content) {
    auto* const place = allocate<Value>(1);
    return place != nullptr ? Value::optional(std::construct_at(place, content)) : limit_error();
  }
  Value read(const json::Value& source) {
    if (source.is_escaped() && !reserve(source.text().size())) return Value::string("");
    if (source.is(json::Kind::number)) spend(source.text().size() / 4);
    return Value::of(source, parser_, *arena_);
  }

  /// Valid until the next call.
  Memo& memo(const void* container);

  /// `pattern` must be free of the record's values.
  [[gnu::cold]] Value fail(std::string_view type, std::string_view pattern);
  /// The message is the pattern, and then the value to blame.
  [[gnu::cold]] Value fail(std::string_view type, std::string_view pattern, const Value& culprit);
  /// The first error among the operands, or else that the operation does not take their types.
  [[gnu::cold]] Value mismatch(std::string_view operation, std::span<const Value> operands);
  [[gnu::cold]] Value mismatch(std::string_view operation, std::initializer_list<Value> operands) {
    return mismatch(operation, std::span(operands.begin(), operands.size()));
  }
  [[gnu::cold]] Value not_a_bool(const Value& value);
  [[gnu::cold]] Value limit_error() const;

  /// The last pattern that was not a constant. It is kept between evaluations.
  std::shared_ptr<const re2::RE2> last_pattern;

 private:
  Value make_error(std::string_view type, std::string_view pattern, std::string_view message);

  json::Parser& parser_;
  Arena* arena_ = nullptr;
  const Value* variables_ = nullptr;
  std::vector<Value> locals_;
  std::int64_t steps_left_ = 0;
  std::int64_t bytes_left_ = 0;
  bool too_deep_ = false;
  std::span<Memo> memos_;
  std::size_t memo_count_ = 0;
};

}  // namespace bycatch::cel
