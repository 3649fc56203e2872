#include "formats/splitter.hpp"

#include "core/text.hpp"
#include "formats/csv_header.hpp"
#include "formats/foreign_format.hpp"
#include "formats/json_splitter.hpp"

#include <bycatch/error.hpp>

namespace bycatch::formats {
namespace {

/// So much of an input is looked at, to tell how it is written.
constexpr std::size_t sample_bytes = 64UZ << 10;

[[noreturn]] void refuse(const std::string& name, const std::string& problem) {
  fatal("wrong_format", name + " " + problem);
}

std::unique_ptr<Splitter> begin_json(std::string_view text, Rest rest, Kind kind, const std::string& name) {
  const std::string_view sample = text.substr(0, sample_bytes);
  if (starts_with_object_line(sample)) return std::make_unique<LineSplitter>();
  const bool has_lines = rest == Rest::later && trim(sample).contains('\n');
  if (rest != Rest::nothing && !has_lines && sample.size() < sample_bytes) return nullptr;
  const std::optional<Foreign> foreign = foreign_format(sample);
  if (!foreign) return std::make_unique<LineSplitter>();
  if (!foreign->is_json || kind == Kind::json_lines) refuse(name, foreign->problem);
  return std::make_unique<JsonSplitter>();
}

}  // namespace

Cut LineSplitter::next(std::string_view text, Rest rest) {
  Cut cut;
  if (!LineSplitter::next_piece(text, true, cut) && rest != Rest::nothing) return {};
  if (cut.record.ends_with('\r')) cut.record.remove_suffix(1);
  if (trim(cut.record).empty()) cut.record = {};
  return cut;
}

bool LineSplitter::next_piece(std::string_view piece, bool is_first, Cut& cut) {
  const std::size_t end = piece.find(line_end_);
  const bool ends = end != std::string_view::npos;
  cut = {ends ? end + 1 : piece.size(), piece.substr(0, end), ends ? 1 : 0};
  if (is_first && cut.record.starts_with(byte_order_mark)) cut.record.remove_prefix(byte_order_mark.size());
  return ends;
}

Beginning begin_splitter(std::string_view text, Rest rest, const Format& format, const std::string& name) {
  const Kind kind = *format.kind;
  const bool is_json = kind == Kind::json || kind == Kind::json_lines;
  const bool may_see_more = rest != Rest::nothing && text.size() < sample_bytes;
  if (may_see_more && (kind == Kind::csv ? rest == Rest::more : byte_order_mark.starts_with(text))) return {};
  if (!is_json && kind != Kind::bytes) {
    if (const auto problem = binary_format(text)) refuse(name, *problem);
  }

  const std::size_t first_end = text.find_first_of("\r\n");
  const bool has_bare_returns = kind == Kind::csv && first_end < text.size() - 1 && text[first_end] == '\r' &&
                                !text.substr(first_end, 3).contains('\n');
  const char line_end = has_bare_returns ? '\r' : '\n';
  Cut preamble{.bytes = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0};
  while (preamble.line_ends < format.skip_rows) {
    const Cut line = LineSplitter(line_end).next(text.substr(preamble.bytes), rest);
    if (line.bytes == 0) return {};
    preamble.bytes += line.bytes;
    ++preamble.line_ends;
  }
  text.remove_prefix(preamble.bytes);

  if (is_json) return {begin_json(text, rest, kind, name), preamble};
  if (kind != Kind::csv) return {std::make_unique<LineSplitter>(), preamble};
  const auto layout = read_csv_header(text, rest, format, line_end, preamble);
  if (!layout && format.skip_rows > 0) {
    refuse(name, layout.error() + "\n  `skip_rows` has passed over its first " + count_text(format.skip_rows, "line") +
                     "; if this file has no title, its header was among them");
  }
  if (!layout) refuse(name, layout.error());
  if (!*layout) return {};
  return {std::make_unique<CsvSplitter>(**layout), preamble};
}

std::unique_ptr<Splitter> resume_splitter(const std::string& state) {
  if (auto layout = CsvLayout::parse(state)) return std::make_unique<CsvSplitter>(std::move(*layout));
  if (state.starts_with(JsonSplitter::name)) return std::make_unique<JsonSplitter>(state);
  return std::make_unique<LineSplitter>();
}

}  // namespace bycatch::formats
