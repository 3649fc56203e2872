#include "triage/export.hpp"

#include "core/calendar.hpp"
#include "core/text.hpp"
#include "json/writer.hpp"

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
  object.json("headers", envelope.headers.empty() ? "null" : headers_json(envelope.headers));
  write_raw(failed, object, flush);
  object.text("element", failed.element)
      .integer("retry_count", failed.retry_count)
      .text("first_seen_at", format_utc(failed.first_seen_at))
      .text("failed_at", format_utc(failed.failed_at))
      .text("resolved_at", letter.resolved_at ? std::optional(format_utc(*letter.resolved_at)) : std::nullopt)
      .text("resolution", letter.resolution)
      .close();
  out.append('\n');
}

}  // namespace bycatch::triage
