#include "connectors/file/encoder.hpp"

#include "core/text.hpp"
#include "formats/csv.hpp"
#include "json/parser.hpp"
#include "json/value_type.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iomanip>

namespace bycatch::file {

class Encoder::Lines final : public Rows {
 public:
  explicit Lines(const Encoder& encoder) : encoder_(encoder) {}

  Result<> add(void* value, const ValueType& type, bool /*may_move*/) override {
    if (ends.empty()) is_csv = encoder_.has_writer_;
    if (is_csv) {
      if (auto written = encoder_.writer_->write(*static_cast<const json::Value*>(value), text); !written)
        return written;
    } else if (&type == &json::value_type) [[likely]] {
      json::write(*static_cast<const json::Value*>(value), text);
      text.append('\n');
    } else {
      if (type.encode == nullptr) fatal(usage_error, "a file takes only values that have a bycatch::Codec");
      const std::string line = type.encode(value);
      if (line.contains('\n'))
        return invalid("the output holds a line end, so it would become two records", "line_end");
      text.append(line);
      text.append('\n');
    }
    ends.push_back(text.size());
    return {};
  }
  void clear() override {
    text.clear();
    ends.clear();
  }

  Buffer text;
  std::vector<std::size_t> ends;
  /// Until the first record in source order has given the columns, rows are kept as JSON.
  bool is_csv = false;

 private:
  const Encoder& encoder_;
};

void Encoder::open(const std::vector<std::string>& known, const std::string& path) {
  has_writer_ = false;
  writer_.reset();
  if (!csv_) return;
  if (!known.empty() && !csv_->columns.empty() && known != csv_->columns) {
    fatal("output_changed", fmt::format("{} has other columns than `columns` lists: {}\n"
                                        "  to begin a new file, move it away",
                                        path, printable(fmt::format("{}", fmt::join(known, ", ")))));
  }
  set_columns(known.empty() ? csv_->columns : known);
}

void Encoder::set_columns(std::vector<std::string> columns) {
  if (columns.empty()) return;
  formats::CsvStyle style = *csv_;
  style.columns = std::move(columns);
  writer_.emplace(std::move(style));
  has_writer_ = true;
}

std::vector<std::string> Encoder::columns_in(std::string_view beginning) const {
  if (!csv_ || !csv_->header || beginning.empty()) return {};
  const formats::Cut header = formats::CsvSplitter({csv_->delimiter}).next(beginning, formats::Rest::nothing);
  return formats::cells_of(header.record, {csv_->delimiter}).value_or(std::vector<std::string>());
}

std::unique_ptr<Rows> Encoder::make_rows() const { return std::make_unique<Lines>(*this); }

Encoder::Text Encoder::text_of(Rows& rows, std::vector<Rejection>& rejections) {
  auto& lines = static_cast<Lines&>(rows);
  if (!csv_ || lines.is_csv) return {lines.text.view(), lines.ends};

  const Buffer held = std::move(lines.text);
  const std::vector<std::size_t> ends = std::exchange(lines.ends, {});
  json::Parser parser(json::highest_max_depth);
  Arena arena;
  const auto convert = [&](std::string_view line) -> Result<> {
    const auto record = parser.parse(line, arena);
    if (!record) return poison(std::string(record.error().what));
    if (!writer_) {
      auto columns = formats::columns_of(*record);
      if (!columns) return std::unexpected(columns.error());
      set_columns(std::move(*columns));
    }
    return writer_->write(*record, lines.text);
  };
  for (std::size_t row = 0, start = 0; row < ends.size(); start = ends[row++]) {
    if (Result<> converted = convert(held.view().substr(start, ends[row] - start - 1))) {
      lines.ends.push_back(lines.text.size());
    } else {
      rejections.push_back({row, std::move(converted.error())});
    }
  }
  return {lines.text.view(), lines.ends};
}

void write_columns(std::ostream& state, const std::vector<std::string>& columns) {
  for (const std::string& name : columns) state << ' ' << std::quoted(name);
}

std::vector<std::string> read_columns(std::istream& state) {
  std::vector<std::string> columns;
  for (std::string name; state >> std::quoted(name);) columns.push_back(name);
  return columns;
}

}  // namespace bycatch::file
