// Times the C++ library beside plain loops, and prints `NAME NANOSECONDS` for each record. bench/library.py reads it.

#include <bycatch/bycatch.hpp>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <stdexcept>

namespace {

using Number = std::uint64_t;

struct Contestant {
  const char* name;
  std::function<Number()> run;  ///< Gives a checksum of its results.
};

/// The median of rounds in which the contestants take turns.
void race(std::size_t records, const std::vector<Contestant>& contestants) {
  constexpr int rounds = 9;
  std::vector<std::vector<double>> times(contestants.size());
  const Number wanted = contestants[0].run();
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < contestants.size(); ++index) {
      const auto start = std::chrono::steady_clock::now();
      if (contestants[index].run() != wanted) throw std::logic_error("the contestants' results differ");
      times[index].push_back(
          std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
    }
  }
  for (std::size_t index = 0; index < contestants.size(); ++index) {
    std::ranges::sort(times[index]);
    std::printf("%s %f\n", contestants[index].name, times[index][rounds / 2] / static_cast<double>(records));
  }
}

std::vector<Number> numbers(std::size_t count) {
  std::vector<Number> values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

Number sum(const std::vector<Number>& values) { return std::accumulate(values.begin(), values.end(), Number{0}); }

void race_chain(const std::vector<Number>& input, const char* loop_name, const char* chain_name, auto a, auto b,
                auto keep, auto c, auto d) {
  const auto loop = [&] {
    std::vector<Number> outputs;
    for (const Number n : input) {
      if (const auto middle = b(a(n)); keep(middle)) outputs.push_back(d(c(middle)));
    }
    return sum(outputs);
  };
  const auto chain = [&] {
    return sum(
        bycatch::from(input).map("a", a).map("b", b).filter("keep", keep).map("c", c).map("d", d).collect().outputs);
  };
  race(input.size(), {{loop_name, loop}, {chain_name, chain}});
}

void five_steps() {
  const std::vector<Number> input = numbers(5'000'000);
  race_chain(
      input, "numbers_loop", "numbers_chain", [](Number n) { return n * 3; }, [](Number n) { return n ^ (n >> 3U); },
      [](Number n) { return n % 64 != 0; }, [](Number n) { return n + 7; }, [](Number n) { return n / 5; });
  race_chain(
      input, "strings_loop", "strings_chain", [](Number n) { return std::to_string(n); },
      [](const std::string& id) { return "an order with the id " + id; },
      [](const std::string& text) { return text.back() != '0'; },
      [](const std::string& text) { return text.substr(3); },
      [](const std::string& text) { return Number{text.size()}; });
}

void threads() {
  const std::vector<Number> input = numbers(100'000);
  const auto composer = bycatch::from(input).map("mix", [](Number n) {
    for (int round = 0; round < 2000; ++round) n = (n ^ (n >> 29U)) * 0x9E3779B97F4A7C15U;
    return n;
  });
  race(input.size(), {{"one_thread", [&] { return sum(composer.collect({.threads = 1}).outputs); }},
                      {"two_threads", [&] { return sum(composer.collect({.threads = 2}).outputs); }}});
}

void failures() {
  const std::vector<Number> input = numbers(100'000);
  const auto count_with = [&](auto step) {
    return Number{bycatch::from(input).map("check", step).collect().failures.size()};
  };
  race(input.size(),
       {{"returned",
         [&] {
           return count_with(
               [](Number) -> bycatch::Result<Number> { return bycatch::invalid("the amount is negative"); });
         }},
        {"thrown",
         [&] { return count_with([](Number) -> Number { throw std::invalid_argument("the amount is negative"); }); }}});
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  five_steps();
  threads();
  failures();
}
