#include <bycatch/failure.hpp>

#include "core/calendar.hpp"
#include "core/text.hpp"
#include "json/writer.hpp"
#include "store/letter.hpp"
#include "triage/export.hpp"

#include <bycatch/json.hpp>

namespace bycatch {

std::string Failure::origin() const {
  return to_text(failed_.rare().origin_text ? *failed_.rare().origin_text : record_bytes(failed_));
}
std::string Failure::input() const { return failed_.element ? to_text(*failed_.element) : origin(); }

std::optional<std::string> Failure::origin_bytes() const {
  return failed_.raw_is_exact ? std::optional(record_bytes(failed_)) : std::nullopt;
}

std::optional<std::string> Failure::input_bytes() const {
  if (failed_.rare().element_bytes) return failed_.rare().element_bytes;
  if (!failed_.element) return origin_bytes();
  return failed_.element_is_exact ? failed_.element : std::nullopt;
}

const Envelope& Failure::envelope() const {
  static const Envelope none;
  return failed_.rare().envelope ? *failed_.rare().envelope : none;
}

BadRecord Failure::to_bad_record() const {
  BadRecord bad;
  const std::string text = origin();
  const Result<Json> parsed = Json::parse(text);
  bad.record.human_readable_json_record = (parsed ? *parsed : Json(text)).text();
  bad.record.encoded_record = origin_bytes();
  if (bad.record.encoded_record) bad.record.coder = "ByteArrayCoder";
  bad.failure.exception = type() + ": " + message();
  if (!stack_trace().empty()) bad.failure.exception_stacktrace = stack_trace();
  bad.failure.description = step();
  return bad;
}

std::string Failure::to_json(std::string_view pipeline_name) const {
  Buffer out;
  triage::write_letter({.failed = failed_}, pipeline_name, out, [] {});
  return std::string(trim(out.view()));
}

std::string Failure::to_asgarde_json() const {
  Buffer out;
  json::ObjectWriter(out)
      .text("pipeline_step", step())
      .text("input_element", input())
      .text("origin_element", origin())
      .text("exception_type", type())
      .text("exception_message", message())
      .text("stack_trace", stack_trace())
      .text("timestamp", format_utc(failed_at()))
      .close();
  return std::string(out.view());
}

std::string BadRecord::to_json() const {
  Buffer out;
  json::ObjectWriter object(out);
  json::ObjectWriter(object.key("record"))
      .text("humanReadableJsonRecord", record.human_readable_json_record)
      .text("encodedRecord",
            record.encoded_record ? std::optional(base64_encode(*record.encoded_record)) : std::nullopt)
      .text("coder", record.coder)
      .close();
  json::ObjectWriter(object.key("failure"))
      .text("exception", failure.exception)
      .text("exceptionStacktrace", failure.exception_stacktrace)
      .text("description", failure.description)
      .close();
  object.close();
  return std::string(out.view());
}

}  // namespace bycatch
