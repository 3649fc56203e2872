#include "decoding/decoder.hpp"

#include "core/text.hpp"
#include "formats/csv.hpp"
#include "json/value_type.hpp"
#include "steps/decode.hpp"

namespace bycatch::decoding {
namespace {

using formats::Kind;

json::Value object_of(std::string_view key, std::string_view text, Arena& arena) {
  auto* const member = arena.allocate<json::Member>();
  std::construct_at(member, json::Key::plain(key), json::Value::string(text, arena));
  return json::Value::object({member, 1});
}

class Decoder final : public StepWorker {
 public:
  Decoder(formats::Format format, const Limits& limits)
      : format_(std::move(format)), json_(steps::decode_json(limits).make_worker()) {}

  void process(Batch& batch) override {
    if (const std::string& context = batch.stream().context; context != context_) switch_to(context);
    Arena& arena = batch.arena();
    if (csv_) {
      decode_each(batch, [&](std::string_view row) { return csv_->decode(row, arena); });
    } else if (format_.kind == Kind::text) {
      decode_each(batch, [&](std::string_view line) -> Result<json::Value> {
        if (!is_utf8(line)) return std::unexpected(formats::not_utf8(line));
        return object_of("text", line, arena);
      });
    } else if (format_.kind == Kind::bytes) {
      decode_each(batch,
                  [&](std::string_view line) { return object_of("base64", arena.copy(base64_encode(line)), arena); });
    } else {
      json_->process(batch);
    }
  }

 private:
  void switch_to(const std::string& context) {
    context_ = context;
    csv_.reset();
    if (auto layout = formats::CsvLayout::parse(context)) csv_.emplace(std::move(*layout), format_.nulls);
  }

  template <class Decode>
  static void decode_each(Batch& batch, Decode decode) {
    batch.for_each([&](Item& item) {
      if (Result<json::Value> value = decode(batch.record_of(item).bytes)) [[likely]] {
        batch.replace(item, batch.make<json::Value>(*value), /*owned=*/false);
      } else {
        batch.fail(item, std::move(value.error()));
      }
    });
  }

  formats::Format format_;
  std::unique_ptr<StepWorker> json_;
  std::string context_;
  std::optional<formats::CsvDecoder> csv_;
};

}  // namespace

Step make_decoder(const formats::Format& format, const Limits& limits) {
  Step step = steps::decode_json(limits);
  step.make_worker = [format, limits] { return std::make_unique<Decoder>(format, limits); };
  return step;
}

}  // namespace bycatch::decoding
