"""The C++ library: the figures of library.cpp, and the time that it takes to compile a chain."""

import statistics
import subprocess
from pathlib import Path

from bench.contest import ROOT, timed
from bench.report import report

CHAIN = """
#include <bycatch/bycatch.hpp>
struct Order { int id; bool paid; };
Order parse(const std::string& line);
std::vector<int> items_of(const Order& order);
bycatch::Result<double> price(int item);
std::size_t count(const std::vector<std::string>& lines) {
  auto [totals, failures] = bycatch::from(lines).map("parse", parse).filter("paid", &Order::paid)
      .flat_map("items", items_of).map("price", price).map("tax", [](double net) { return net * 1.2; }).collect();
  return totals.size() + failures.size();
}
"""
BASELINE = "#include <ranges>\n#include <functional>\n#include <chrono>\n"


def compile_times(folder: Path, level: str) -> list[float]:
    command = ["g++", "-std=c++23", level, f"-I{ROOT}/include", "-c", "file.cpp"]
    times: dict[str, list[float]] = {CHAIN: [], BASELINE: []}
    for _ in range(5):
        for source, seconds in times.items():
            (folder / "file.cpp").write_text(source)
            seconds.append(timed(command, folder).seconds)
    return [statistics.median(seconds) for seconds in times.values()]


def library(folder: Path) -> None:
    printed = subprocess.run([ROOT / "build/bench/library_bench"], check=True, capture_output=True, text=True).stdout
    ns = {name: float(figure) for name, figure in map(str.split, printed.splitlines())}
    for values in ("numbers", "strings"):
        loop, chain = ns[f"{values}_loop"], ns[f"{values}_chain"]
        print(f"five steps on {values}: plain loop {loop:.1f} ns a record, composer {chain:.1f} ns")
        report("ns added for each step:", (chain - loop) / 5, at_most=5)
    print(f"a CPU-bound step: one thread {ns['one_thread']:.0f} ns a record, two {ns['two_threads']:.0f} ns")
    report("speed-up:", ns["one_thread"] / ns["two_threads"], at_least=1.8)
    print(f"a failure: returned {ns['returned']:.0f} ns, thrown {ns['thrown']:.0f} ns")
    report("thrown costs more by:", ns["thrown"] / ns["returned"], at_least=10)
    for level in ("-O0", "-O2"):
        chain, baseline = compile_times(folder, level)
        print(f"compiling at {level}: a five-step chain {chain:.2f} s, three standard headers {baseline:.2f} s")
        report("ratio:", chain / baseline, at_most=2)
