#include "triage/record_codec.hpp"

#include "formats/csv_writer.hpp"
#include "json/writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bycatch::triage {

bool is_csv(const Stream& stream) {
  return stream.context.starts_with("csv") && formats::CsvLayout::parse(stream.context);
}

std::optional<json::Value> RecordCodec::decode(std::string_view bytes, const Stream& stream) {
  if (bytes.size() > json::max_record_bytes) return std::nullopt;
  last_bytes_ = arena_.copy(bytes);
  if (stream.context != csv_context_ && is_csv(stream)) {
    csv_context_ = stream.context;
    csv_.emplace(formats::CsvLayout::parse(csv_context_).value(), std::vector<std::string>());
  }
  const auto if_sound = [](const auto& result) { return result ? std::optional(*result) : std::nullopt; };
  if (csv_ && stream.context == csv_context_) return if_sound(csv_->decode(last_bytes_, arena_));
  return if_sound(parser_.parse(last_bytes_, arena_));
}

Result<std::string> RecordCodec::encode(const json::Value& record, const Stream& stream) {
  if (!is_csv(stream)) return json::to_string(record);
  const formats::CsvLayout layout = formats::CsvLayout::parse(stream.context).value();
  const formats::CsvWriter writer({.delimiter = layout.delimiter, .escape_formulas = false, .columns = layout.columns});
  Buffer out;
  if (!writer.write(record, out))
    return invalid(
        fmt::format("a CSV row can hold only the columns of its file's header, as they are spelled there: {}",
                    fmt::join(layout.columns, ", ")));
  return std::string(out.view().substr(0, out.size() - 1));
}

}  // namespace bycatch::triage
