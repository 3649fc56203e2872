#pragma once

#include "options/setting.hpp"

#include <functional>

namespace bycatch {

/// Declares one key of a pipeline file. Validation and the reference page are derived from these.
struct Option {
  enum class Type : std::uint8_t { any, text, boolean, integer, duration, size, share_or_off, object, list, map };

  std::string name{};
  Type type = Type::text;
  std::string doc{};
  bool required = false;
  /// As a user would write it. Validation fills it in.
  std::string fallback{};
  std::vector<std::string> choices{};
  /// Of an integer or a size.
  std::int64_t lowest = 0;
  std::int64_t highest = INT64_MAX;
  /// Of an object.
  std::vector<Option> keys{};
  /// Of a list or a map. A function, so that an option can hold itself.
  std::function<const Option&()> element{};
  /// Of an object: the key that a bare value stands for, as `id: int` stands for `id: {type: int}`.
  std::string shorthand{};
};

/// An `Option::element` for lists of texts.
const Option& any_text();
const Option& any_value();

struct Problem {
  Place place;
  std::string message;
  std::string help;
  /// For a problem inside a value: that value's text, and the bytes of it to point at.
  std::string text{};
  std::size_t offset = 0;
  std::size_t length = 0;
};

/// All that is wrong with a pipeline file, so that it can be reported together.
class Problems {
 public:
  void add(Place place, std::string message, std::string help = {}) {
    list_.push_back({place, std::move(message), std::move(help)});
  }
  void add_inside(const Setting& value, std::size_t offset, std::size_t length, std::string message) {
    list_.push_back({value.place, std::move(message), {}, value.text, offset, length});
  }
  const std::vector<Problem>& list() const { return list_; }

 private:
  std::vector<Problem> list_;
};

/// Reports what does not fit the declaration, and fills in defaults. Afterwards, a setting that `is_set` has its type.
void validate(Setting& setting, const Option& option, Problems& problems);

/// "did you mean `x`?", or else the list of all that is valid.
std::string suggest(std::string_view word, const std::vector<std::string>& valid);

}  // namespace bycatch
