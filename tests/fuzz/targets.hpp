#pragma once

#include <bycatch/error.hpp>

#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace bycatch::fuzz {

/// Gives any bytes to a parser, and checks what must hold of the result.
struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  /// Where the fuzzer starts. An input that once found a fault stays here, and the tests run it.
  std::vector<std::string> examples;
};

std::vector<Target> value_targets();
std::vector<Target> input_targets();
std::vector<Target> state_targets();
std::vector<Target> storage_targets();
std::vector<Target> all_targets();

/// Throws `std::logic_error`, which no target catches.
void require(bool holds, std::source_location where = std::source_location::current());

/// Takes the first line off the input, for a target that needs several values.
std::string_view take_line(std::string_view& input);

/// For a parser that may refuse its input with a fatal error. Returns whether it did not.
template <class Action>
bool is_accepted(Action action) {
  try {
    action();
    return true;
  } catch (const Exception&) {
    return false;
  }
}

/// A text may be refused. If not, what is made of it must survive being stored again.
template <class Rewrite>
void require_stable(std::string_view text, Rewrite rewrite) {
  std::string once;
  if (is_accepted([&] { once = rewrite(std::string(text)); })) require(rewrite(once) == once);
}

}  // namespace bycatch::fuzz
