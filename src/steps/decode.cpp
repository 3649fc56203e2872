#include "steps/decode.hpp"

#include "json/value_type.hpp"

#include <fmt/format.h>

namespace bycatch::steps {
namespace {

class JsonDecoder final : public StepWorker {
 public:
  explicit JsonDecoder(const Limits& limits) : limits_(limits), parser_(limits.depth) {}

  void process(Batch& batch) override {
    batch.for_each([&](Item& item) {
      if (const auto value = parser_.parse(batch.record_of(item).bytes, batch.arena())) [[likely]] {
        batch.replace(item, batch.make<json::Value>(*value), /*owned=*/false);
      } else {
        batch.fail(item, error_of(value.error(), limits_));
      }
    });
  }

 private:
  Limits limits_;
  json::Parser parser_;
};

}  // namespace

Step decode_json(const Limits& limits) {
  return {.name = "decode", .output = &json::value_type, .make_worker = [limits] {
            return std::make_unique<JsonDecoder>(limits);
          }};
}

Error error_of(const json::ParseError& error, const Limits& limits) {
  using Kind = json::ParseError::Kind;
  Error result{.category = Category::poison, .reason = "undecodable"};
  if (error.kind == Kind::too_deep) {
    result.type = "too_deep";
    result.pattern = fmt::format("nested more than {} levels deep (limits.depth)", limits.depth);
  } else if (error.kind == Kind::not_utf8) {
    result.type = "invalid_utf8";
    result.pattern = error.what;
  } else {
    result.type = "invalid_json";
    result.pattern = fmt::format("not valid JSON: {}", error.what);
  }
  result.message = error.offset ? fmt::format("{}, at byte {}", result.pattern, *error.offset + 1) : result.pattern;
  return result;
}

}  // namespace bycatch::steps
