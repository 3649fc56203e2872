#include "triage/foreign_rows.hpp"

#include "core/calendar.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "json/headers.hpp"
#include "json/number.hpp"
#include "json/writer.hpp"
#include "runner/identity.hpp"
#include "store/sql/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace bycatch::triage {
namespace {

using Name = RowFields::Name;

[[noreturn]] void refuse(std::string why) { throw Exception({.type = "bad_row", .message = std::move(why)}); }

/// A column's value as `parse` reads it, if the row has one.
template <class Parse>
auto parsed_in(const RowFields& fields, const Name& name, std::string_view kind, Parse parse) {
  const std::optional<std::string_view> text = fields.view(name);
  auto value = text ? parse(trim(*text)) : std::nullopt;
  if (text && !value) refuse(fmt::format("`{}` is not {}", name.text, kind));
  return value;
}

std::optional<std::int64_t> integer_in(const RowFields& fields, const Name& name) {
  // A data frame writes `3.0` in a column that has gaps.
  return parsed_in(fields, name, "a whole number", [](std::string_view text) -> std::optional<std::int64_t> {
    return json::is_number(text) ? json::Decimal(text).as_int64() : std::nullopt;
  });
}

std::optional<Time> time_in(const RowFields& fields, const Name& name) {
  return parsed_in(fields, name, "a time such as 2024-01-31T08:00:00Z", [](std::string_view text) {
    const std::optional<IsoTime> time = parse_iso_time(text);
    return time && time->instant().seconds >= 0 ? std::optional(time->instant().time()) : std::nullopt;
  });
}

std::optional<std::string> base64_in(const RowFields& fields, const Name& name) {
  // A CSV export guards a leading `+` with an apostrophe.
  return parsed_in(fields, name, "base64",
                   [](std::string_view text) { return base64_decode(text.substr(text.starts_with('\'') ? 1 : 0)); });
}

std::optional<std::string> bytes_in(const RowFields& fields, const Name& text_name, const Name& base64_name) {
  return fields.has(base64_name) ? base64_in(fields, base64_name) : fields.text(text_name);
}

void read_envelope(const RowFields& fields, detail::Failed& failed) {
  Envelope envelope{bytes_in(fields, "key", "key_base64")};
  if (const auto headers = fields.text("headers")) {
    try {
      envelope.headers = json::decode_headers(*headers);
    } catch (const Exception&) {
      refuse("`headers` is not a list of names and values");
    }
  }
  if (envelope.key || !envelope.headers.empty())
    failed.edit_rare().envelope = std::make_shared<Envelope>(std::move(envelope));
}

void read_child_path(const RowFields& fields, detail::Failed& failed) {
  std::optional<std::string> path = fields.text("child_path");
  if (!path) return;
  std::erase(*path, '\r');
  try {
    if (std::ranges::any_of(parts_of(*path), [](const PathPart& part) { return part.index >= part.siblings; }))
      throw std::out_of_range("index");
  } catch (const std::logic_error&) {
    refuse("`child_path` is not as it was exported");
  }
  failed.edit_rare().path = std::string(trim(*path)) + '\n';
}

/// Java spells an exception `its.Class: its message`, and begins its trace with the same.
Error java_error(std::optional<std::string> type, std::string message, std::string trace) {
  if (const std::string first = message.substr(0, message.find(": "));
      !type && !first.empty() && !first.contains(' ')) {
    type = first;
    if (message.size() > first.size()) message.erase(0, first.size() + 2);
  }
  // Letters share a trace only without that beginning, which holds their values.
  const std::string beginning = fmt::format("{}: {}", type.value_or(""), message);
  if (trace.starts_with(beginning)) trace = trim(std::string_view(trace).substr(beginning.size()));
  return {.category = Category::poison,
          .type = type.value_or("unknown"),
          .message = std::move(message),
          .trace = std::move(trace)};
}

/// What all copies of one letter share, even one that is cut or redacted. Nothing if the row has no id.
std::optional<std::uint64_t> letter_key(const RowFields& fields) {
  if (!fields.has("id")) return std::nullopt;
  std::uint64_t key = 0;
  for (const Name& name : {Name("pipeline_name"), Name("id"), Name("first_seen_at")})
    key = hash_of(fields.view(name).value_or(""), key);
  return key;
}

}  // namespace

void RowReader::note_resolution(const Record& row, const Stream& stream) {
  // Far quicker than `contains`.
  const auto mentions = [&](std::string_view word) {
    return ::memmem(row.bytes.data(), row.bytes.size(), word.data(), word.size()) != nullptr;
  };
  if (!std::ranges::any_of(std::array{"reprocessed", "manual_fix", "discarded"}, mentions)) return;
  codec_.reset();
  const std::optional<json::Value> object = codec_.decode(row.bytes, stream);
  if (!object || !object->is(json::Kind::object)) return;
  const RowFields fields(*object, codec_);
  if (const auto key = letter_key(fields); key && fields.has("resolution")) resolved_.insert(*key);
}

Result<std::optional<sql::ImportedLetter>> RowReader::read(const Record& row, const Stream& stream) {
  if (row.extras != nullptr && row.extras->defect) return invalid(row.extras->defect->message);
  codec_.reset();
  const std::optional<json::Value> object = codec_.decode(row.bytes, stream);
  if (!object && !is_utf8(row.bytes)) return invalid("it is not UTF-8; --encoding names another");
  if (!object || !object->is(json::Kind::object))
    return invalid(is_csv(stream) ? "its cells do not fit the header" : "it is not a JSON object");
  const RowFields fields(*object, codec_);
  if (fields.has("resolution")) return std::nullopt;
  if (const auto key = resolved_.empty() ? std::nullopt : letter_key(fields); key && resolved_.contains(*key))
    return std::nullopt;

  sql::ImportedLetter letter;
  detail::Failed& failed = letter.failed;
  failed.position = row.position;
  failed.first_seen_at = failed.failed_at = now_;
  failed.stream = stream_of(topic_, "");
  try {
    if (fields.has("raw_message") || fields.has("raw_base64") ||
        (fields.has("pipeline_name") && object->find("raw_message") != nullptr)) {
      read_own(fields, letter);
    } else if (fields.has("input_element") || fields.has("origin_element")) {
      read_asgarde(fields, failed);
    } else if (fields.has("humanReadableJsonRecord") || fields.has("encodedRecord")) {
      read_bad_record(fields, failed);
    } else {
      refuse(
          "it holds no record: no `raw_message` or `raw_base64`, no `input_element` as Asgarde writes, and no "
          "`humanReadableJsonRecord` or `encodedRecord` as Beam does");
    }
  } catch (const Exception& exception) {
    return std::unexpected(exception.error());
  }
  if (letter.identity == 0) identify_by_error(letter, 0);
  return letter;
}

void RowReader::read_own(const RowFields& fields, sql::ImportedLetter& letter) {
  const auto text = [&](const Name& name) { return fields.text(name).value_or(""); };
  if (to_lower(text("redacted")) == "true") refuse("it is redacted; export it with --reveal");
  if (to_lower(text("truncated")) == "true") refuse("it is a copy that was cut; export it from its store");
  detail::Failed& failed = letter.failed;
  failed.raw = bytes_in(fields, "raw_message", "raw_base64").value_or("");
  letter.edit = bytes_in(fields, "edited_message", "edited_base64");
  letter.exported_id = integer_in(fields, "id").value_or(0);
  failed.stream =
      stream_of(fields.text("source_topic").value_or(topic_), text("source_context"), integer_in(fields, "partition"));
  failed.position = integer_in(fields, "position").value_or(failed.position);
  failed.element = fields.text("element");
  failed.retry_count =
      static_cast<int>(std::clamp<std::int64_t>(integer_in(fields, "retry_count").value_or(0), 0, 1 << 30));
  failed.failed_at = time_in(fields, "failed_at").value_or(now_);
  const std::optional<Time> first_seen_at = time_in(fields, "first_seen_at");
  failed.first_seen_at = first_seen_at.value_or(failed.failed_at);
  read_envelope(fields, failed);
  read_child_path(fields, failed);

  const std::string category = to_lower(trim(fields.text("category").value_or("poison")));
  if (category != "validation" && category != "poison") refuse("`category` is neither `validation` nor `poison`");
  set_cause(failed, fields.text("step").value_or("import"),
            {.category = category == "poison" ? Category::poison : Category::validation,
             .type = fields.text("error_type").value_or("unknown"),
             .message = text("error_message"),
             .pattern = text("group_cause"),
             .reason = text("reason"),
             .trace = text("stack_trace")});
  // Most rows lack the pattern that their group was made from.
  if (const std::string group = text("group"); group.size() == failed.cause->group.size() &&
                                               group != failed.cause->group &&
                                               group.find_first_not_of("0123456789abcdef") == std::string::npos) {
    auto cause = std::make_shared<detail::Cause>(*failed.cause);
    cause->group = group;
    failed.cause = std::move(cause);
  }
  // Only what the row itself says of its place counts, since the same row may come again in another file.
  const std::uint64_t place = hash_of(fmt::format("{}\n{}\n{}\n{}", text("pipeline_name"), letter.exported_id,
                                                  fields.has("position") ? failed.position : -1, failed.rare().path),
                                      fields.has("source_topic") && (letter.exported_id == 0 || !first_seen_at)
                                          ? hash_of(failed.stream->partition)
                                          : 0);
  if (!first_seen_at) return identify_by_error(letter, hash_of(text("key"), place));
  // Without its error, which differs between two exports if the letter was replayed in between.
  letter.dated = *first_seen_at;
  letter.identity = hash_of(failed.raw, place);
}

void RowReader::identify_by_error(sql::ImportedLetter& letter, std::uint64_t place) const {
  const detail::Failed& failed = letter.failed;
  if (failed.failed_at != now_) letter.dated = failed.failed_at;
  letter.identity = hash_of(failed.raw, hash_of(failed.message, hash_of(failed.cause->step, place)));
}

void RowReader::read_asgarde(const RowFields& fields, detail::Failed& failed) {
  const std::optional<std::string> input = fields.text("input_element");
  failed.raw = fields.text("origin_element").value_or(input.value_or(""));
  if (input != failed.raw) failed.element = input;
  failed.first_seen_at = failed.failed_at = time_in(fields, "timestamp").value_or(now_);
  set_cause(failed, fields.text("pipeline_step").value_or("import"),
            java_error(fields.text("exception_type"),
                       fields.text("exception_message").value_or(fields.text("exception").value_or("")),
                       fields.text("stack_trace").value_or("")));
}

void RowReader::read_bad_record(const RowFields& fields, detail::Failed& failed) {
  const std::optional<std::string> encoded = base64_in(fields, "encodedRecord");
  const std::optional<std::string> readable = fields.text("humanReadableJsonRecord");
  // Beam encodes a whole record with no length before it, so these two coders give its very bytes.
  const std::string coder = fields.text("coder").value_or("");
  if (encoded && (!readable || coder == "StringUtf8Coder" || coder == "ByteArrayCoder")) {
    failed.raw = *encoded;
  } else {
    const std::optional<json::Value> value = codec_.decode(readable.value());
    failed.raw = value ? codec_.text_of(*value) : std::string_view(readable.value());
  }
  const std::string description = fields.text("description").value_or("import");
  set_cause(
      failed, description,
      java_error({}, fields.text("exception").value_or(description), fields.text("exceptionStacktrace").value_or("")));
}

void RowReader::set_cause(detail::Failed& failed, std::string_view step, const Error& error) {
  failed.cause = causes_.find(to_text(step), error);
  failed.message = to_text(error.message);
}

std::shared_ptr<const Stream> RowReader::stream_of(const std::string& topic, const std::string& context,
                                                   std::optional<std::int64_t> partition) {
  const std::string name = partition ? fmt::format("import:{}[{}]", topic, *partition) : "import:" + topic;
  std::shared_ptr<const Stream>& stream = streams_[{name, context}];
  if (!stream) stream = std::make_shared<Stream>(Stream{name, to_text(topic), context});
  return stream;
}

}  // namespace bycatch::triage
