#include "decoding/messages.hpp"

#include "decoding/decoder.hpp"
#include "formats/csv.hpp"

#include <fmt/format.h>

namespace bycatch::decoding {

Option message_format_option() {
  return {"format", Option::Type::text, "Of each message's value.", false, "json", {"json", "csv", "text", "bytes"}};
}

Option message_header_option() {
  return {.name = "header", .type = Option::Type::list, .doc = "CSV: the names of the cells.", .element = any_text};
}

MessageFormat set_up_messages(const Setting& source, std::string_view service, Workshop& workshop) {
  if (!workshop.names_its_state) {
    workshop.problems.add(
        source.key_place, fmt::format("a {} source needs `state_dir` or `store`", service),
        "dead letters and retries must outlive this machine's scratch disk, since their messages are not read again");
  }
  const std::string& kind = source["format"].text;
  if ((kind == "csv") != !source["header"].children.empty()) {
    workshop.problems.add(source.key_place, "`format: csv` and `header` go together",
                          "a message is one row, so the names must be listed here");
  }
  formats::Format format;
  if (kind == "text" || kind == "bytes") format.kind = kind == "text" ? formats::Kind::text : formats::Kind::bytes;
  return {kind == "csv" ? formats::CsvLayout{.delimiter = ',', .columns = texts_of(source["header"])}.to_string() : "",
          make_decoder(format, workshop.limits)};
}

}  // namespace bycatch::decoding
