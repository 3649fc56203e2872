#include <bycatch/bycatch.hpp>

int main() {
  const auto [numbers, failures] = bycatch::from(std::vector<std::string>{"1", "x"})
                                       .map("parse", [](const std::string& text) { return std::stoi(text); })
                                       .collect();
  const bool is_right = numbers == std::vector{1} && failures.at(0).stack_trace().contains("__throw_invalid_argument");
  return is_right ? 0 : 1;
}
