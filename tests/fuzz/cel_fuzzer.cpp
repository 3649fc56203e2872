// Compiles any bytes as a rule, evaluates it, and checks that the result is valid JSON. From the project's root:
//
//   clang++-19 -std=c++23 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -Iinclude -Isrc
//     tests/fuzz/cel_fuzzer.cpp src/cel/*.cpp src/json/*.cpp src/core/*.cpp
//     -lfmt -lsimdjson -lre2 -lcctz -lxxhash -o build/cel_fuzzer
//   build/cel_fuzzer -max_total_time=60 -max_len=512 CORPUS_FOLDER
#include "cel/program.hpp"
#include "json/writer.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace bycatch;
  const std::string_view expression(reinterpret_cast<const char*>(data), size);
  const auto program = cel::Program::compile(expression, {.variables = {"x"}, .defer_unknown_names = true});
  if (!program) {
    if (program.error().offset + program.error().length > size) std::abort();
    return 0;
  }

  static json::Parser parser;
  Arena arena;
  const std::string_view text = R"({"i":-7,"u":18446744073709551615,"b":123456789012345678901234567890,"d":1.50,)"
                                R"("h":1e999,"s":"a\u00e9\n","e":"","n":null,"l":[1,2.0,"x",[]],"m":{"a":{}}})";
  const json::Value record = parser.parse(arena.copy(text), arena).value();
  const cel::Value variable = cel::Value::of(record, parser, arena);

  cel::Evaluator evaluator(parser, {.steps = 20'000, .bytes = 100'000});
  const auto result = evaluator.evaluate(*program, {&variable, 1}, arena);
  if (!result) return 0;
  const auto converted = evaluator.to_json(*result, arena, cel::NonFinite::string);
  if (!converted) return 0;
  const auto reread = parser.parse(arena.copy(json::to_string(*converted)), arena);
  if (!reread && reread.error().kind != json::ParseError::Kind::too_deep) std::abort();
  return 0;
}
