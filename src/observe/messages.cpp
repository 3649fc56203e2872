#include "observe/messages.hpp"

#include "core/calendar.hpp"
#include "core/text.hpp"
#include "json/writer.hpp"

#include <fmt/format.h>

namespace bycatch::observe {
namespace {

/// So that no text can ping a channel or pose as a link.
std::string slack_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += c == '&' ? "&amp;" : (c == '<' ? "&lt;" : (c == '>' ? "&gt;" : std::string(1, c)));
  return escaped;
}

void write_slack(const Notice& notice, const std::string& pipeline, json::ObjectWriter& body) {
  const Alert& alert = notice.alert;
  std::string text =
      fmt::format("[{}] {}: {}", notice.is_resolution ? "resolved" : name_of(alert.severity), pipeline, alert.title);
  if (!notice.is_resolution) text += fmt::format("\n{}", trim(alert.details));
  body.text("text", shorten(slack_escaped(text), 3900)).json("mrkdwn", "false").json("unfurl_links", "false");
}

void write_pagerduty(const Notice& notice, const Channel& channel, const std::string& pipeline,
                     json::ObjectWriter& body) {
  const Alert& alert = notice.alert;
  body.text("routing_key", channel.routing_key)
      .text("event_action", notice.is_resolution ? "resolve" : "trigger")
      .text("dedup_key", fmt::format("bycatch/{}/{}", pipeline, alert.key));
  if (notice.is_resolution) return;
  json::ObjectWriter payload(body.key("payload"));
  const std::string first_line = alert.details.substr(0, alert.details.find('\n'));
  payload.text("summary", shorten(fmt::format("{}: {}: {}", pipeline, alert.title, first_line), 1000))
      .text("source", pipeline)
      .text("severity", name_of(alert.severity))
      .text("timestamp", format_utc(notice.at));
  json::ObjectWriter(payload.key("custom_details")).text("details", trim(alert.details)).close();
  payload.close();
}

void write_webhook(const Notice& notice, const std::string& pipeline, json::ObjectWriter& body) {
  body.text("pipeline", pipeline)
      .text("status", notice.is_resolution ? "resolved" : "firing")
      .text("key", notice.alert.key)
      .text("severity", name_of(notice.alert.severity))
      .text("title", notice.alert.title)
      .text("details", trim(notice.alert.details))
      .text("at", format_utc(notice.at));
}

}  // namespace

http::Request request_for(const Notice& notice, const Channel& channel, const std::string& pipeline_name) {
  Buffer out;
  json::ObjectWriter body(out);
  switch (channel.kind) {
    case Channel::Kind::slack: write_slack(notice, pipeline_name, body); break;
    case Channel::Kind::pagerduty: write_pagerduty(notice, channel, pipeline_name, body); break;
    case Channel::Kind::webhook: write_webhook(notice, pipeline_name, body); break;
  }
  body.close();
  http::Request request{"POST", channel.url, channel.headers, std::string(out.view())};
  request.headers.push_back(http::header_line("Content-Type", "application/json"));
  return request;
}

}  // namespace bycatch::observe
