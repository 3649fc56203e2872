#include "triage/export.hpp"

#include "core/calendar.hpp"
#include "core/text.hpp"
#include "json/headers.hpp"
#include "json/writer.hpp"

#include <map>
#include <ranges>

namespace bycatch::triage {
namespace {

void write_raw(const detail::Failed& failed, json::ObjectWriter& object, const std::function<void()>& flush) {
  const Blob* const blob = failed.rare().blob.get();
  const bool as_text = blob != nullptr ? is_text(*blob) : is_text(failed.raw);
  Buffer& out = object.key(as_text ? "raw_message" : "raw_base64");
  out.append('"');
  if (blob != nullptr) {
    read_as_text(*blob, as_text, [&](std::string_view piece) {
      json::write_escaped(piece, out);
      flush();
    });
  } else if (as_text) {
    json::write_escaped(failed.raw, out);
  } else {
    out.append(base64_encode(failed.raw));
  }
  out.append('"');
}

/// What a replay of an imported copy needs, and what few letters have.
void write_extras(const Letter& letter, json::ObjectWriter& object) {
  const detail::Failed& failed = letter.failed;
  if (letter.edit) {
    is_text(*letter.edit) ? object.text("edited_message", letter.edit)
                          : object.text("edited_base64", base64_encode(*letter.edit));
    object.text("edited_at", format_utc(letter.edited_at.value_or(Time())));
  }
  if (const auto partition = partition_number(*failed.stream)) object.integer("partition", partition);
  if (is_csv(*failed.stream)) object.text("source_context", failed.stream->context);
  if (!failed.rare().path.empty()) object.text("child_path", failed.rare().path);
  if (letter.is_redacted) object.json("redacted", "true");
  if (!letter.whole_at.empty()) object.json("truncated", "true").text("store", letter.whole_at);
}

std::string inert(std::string_view text) {
  std::string out;
  for (const auto line : std::views::split(text, '\n')) out += printable({line.begin(), line.end()}) + '\n';
  if (!out.empty()) out.pop_back();
  return out;
}

/// The CSV writer puts an apostrophe before a formula, which could not be told from the text's own.
bool survives_in_cell(std::string_view text) {
  return inert(text) == text && text == trim(text) && (text.empty() || !std::string_view("=+-@'").contains(text[0]));
}

void cut_parts(Letter& letter, std::size_t max_bytes) {
  const auto cut = [&](std::string& text) {
    std::size_t length = max_bytes;
    while (length > 0 && length < text.size() && max_bytes - length < 3 && is_utf8_continuation(text[length])) --length;
    text.resize(std::min(length, text.size()));
  };
  detail::Failed& failed = letter.failed;
  // One byte more, to see whether the cut is inside a character.
  replace_record(failed, record_bytes(failed, max_bytes + 1));
  detail::Cause cause = *failed.cause;
  for (std::string* text : {&failed.raw, &failed.message, &cause.trace}) cut(*text);
  failed.cause = std::make_shared<detail::Cause>(std::move(cause));
  if (failed.element) cut(*failed.element);
  if (letter.edit) cut(*letter.edit);
  if (!failed.rare().envelope) return;
  Envelope envelope = *failed.rare().envelope;
  if (envelope.key) cut(*envelope.key);
  if (json::headers_json(envelope.headers).size() > max_bytes) envelope.headers.clear();
  failed.edit_rare().envelope = std::make_shared<Envelope>(std::move(envelope));
}

}  // namespace

void write_letter(const Letter& letter, std::string_view pipeline_name, Buffer& out,
                  const std::function<void()>& flush) {
  const detail::Failed& failed = letter.failed;
  const detail::Cause& cause = *failed.cause;
  const Envelope envelope = failed.rare().envelope ? *failed.rare().envelope : Envelope();
  json::ObjectWriter object(out);
  object.integer("id", letter.id != 0 ? std::optional(letter.id) : std::nullopt)
      .text("pipeline_name", pipeline_name)
      .text("step", cause.step)
      .text("group", cause.group)
      .text("category", name_of(cause.category))
      .text("reason", cause.reason)
      .text("error_type", cause.type)
      .text("error_message", failed.message)
      .text("stack_trace", cause.trace.empty() ? std::nullopt : std::optional<std::string_view>(cause.trace))
      .text("source_topic", failed.stream->topic)
      .integer("position", failed.position);
  if (envelope.key && !is_text(*envelope.key)) {
    object.text("key_base64", base64_encode(*envelope.key));
  } else {
    object.text("key", envelope.key);
  }
  object.json("headers", envelope.headers.empty() ? "null" : json::headers_json(envelope.headers));
  write_raw(failed, object, flush);
  object.text("element", failed.element)
      .integer("retry_count", failed.retry_count)
      .text("first_seen_at", format_utc(failed.first_seen_at))
      .text("failed_at", format_utc(failed.failed_at))
      .text("resolved_at", letter.resolved_at ? std::optional(format_utc(*letter.resolved_at)) : std::nullopt)
      .text("resolution", letter.resolution);
  write_extras(letter, object);
  object.close();
  out.append('\n');
}

const std::vector<std::string>& letter_columns() {
  static const std::vector<std::string> columns{"id",          "pipeline_name", "step",           "group",
                                                "category",    "reason",        "error_type",     "error_message",
                                                "stack_trace", "source_topic",  "position",       "key",
                                                "key_base64",  "headers",       "raw_message",    "raw_base64",
                                                "element",     "retry_count",   "first_seen_at",  "failed_at",
                                                "resolved_at", "resolution",    "edited_message", "edited_base64",
                                                "edited_at",   "partition",     "source_context", "child_path",
                                                "redacted",    "truncated",     "store"};
  return columns;
}

json::Value letter_value(const Letter& letter, std::string_view pipeline_name, RecordCodec& codec) {
  Buffer out;
  Letter fitting = letter;
  // With its escapes, a larger one might be more than the parser takes.
  if (record_size(letter.failed) > json::max_record_bytes / 16)
    cut_to_fit(fitting, pipeline_name, json::max_record_bytes / 2, "the pipeline's store");
  write_letter(fitting, pipeline_name, out, [] {});
  return codec.decode(trim(out.view())).value();
}

json::Value letter_row(const Letter& letter, std::string_view pipeline_name, RecordCodec& codec) {
  const json::Value object = letter_value(letter, pipeline_name, codec);
  std::map<std::string, std::string> texts;
  for (const auto& [key, value] : object.members()) {
    if (value.is(json::Kind::string) || value.is(json::Kind::array))
      texts[std::string(key.name())] = codec.text_of(value);
  }
  for (const auto& [name, exact] :
       {std::pair("raw_message", "raw_base64"), {"edited_message", "edited_base64"}, {"key", "key_base64"}}) {
    if (texts.contains(name) && !survives_in_cell(texts[name])) texts[exact] = base64_encode(texts[name]);
  }
  Arena& arena = codec.arena();
  auto* const members = arena.allocate<json::Member>(letter_columns().size());
  json::Member* end = members;
  for (const std::string& name : letter_columns()) {
    const json::Value* const given = object.find(name);
    const json::Value unless_text = given != nullptr ? *given : json::Value();
    std::construct_at(end++, json::Key::plain(name),
                      texts.contains(name) ? json::Value::string(arena.copy(inert(texts[name])), arena) : unless_text);
  }
  return json::Value::object({members, end});
}

void cut_to_fit(Letter& letter, std::string_view pipeline_name, std::size_t max_bytes, const std::string& store_path) {
  const auto fits = [&] {
    if (record_size(letter.failed) > max_bytes) return false;
    Buffer out;
    write_letter(letter, pipeline_name, out, [] {});
    return out.size() <= max_bytes;
  };
  for (std::size_t part_bytes = max_bytes / 2; part_bytes > 0 && !fits(); part_bytes /= 2) {
    letter.whole_at = store_path;
    cut_parts(letter, part_bytes);
  }
}

void LetterTable::write(const Letter& letter, std::string_view pipeline_name, Buffer& out) {
  codec_.reset();
  if (const Result<> written = writer_.write(letter_row(letter, pipeline_name, codec_), out); !written)
    throw Exception(written.error());
}

}  // namespace bycatch::triage
