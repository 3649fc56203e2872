// Built-in steps through the C++ library: steps_job collect|run|replay STEPS_YAML INPUT.
// Prints the seconds and the outputs.

#include <bycatch/bycatch.hpp>

#include <fstream>
#include <iostream>

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  std::vector<std::string> lines;
  std::ifstream input(words.at(3));
  for (std::string line; words[1] == "collect" && std::getline(input, line);) lines.push_back(line);

  const auto start = std::chrono::steady_clock::now();
  const auto job = [&] {
    return bycatch::from<bycatch::Json>(bycatch::json_lines_source(words[3]))
        .steps(words[2])
        .to(bycatch::file_sink("out.jsonl"));
  };
  const bycatch::RunOptions options{.name = "job", .threads = 0, .thresholds = bycatch::Thresholds{.pause = {}}};
  const std::int64_t outputs =
      words[1] == "collect" ? std::ssize(bycatch::from(lines).steps(words[2]).collect().outputs)
                            : (words[1] == "run" ? job().run(options) : job().replay(options, {})).ledger.written;
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << ' ' << outputs;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
