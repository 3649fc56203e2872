#include "console/overview.hpp"

#include "core/calendar.hpp"
#include "core/clock.hpp"
#include "json/texts.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::console {
namespace {

constexpr std::int64_t points_per_chart = 90;

std::int64_t milliseconds_of(Time time) { return time.time_since_epoch() / std::chrono::milliseconds(1); }

}  // namespace

std::string overview_json(const observe::StateFiles& files, Duration span) {
  const observe::Flow flow = files.flow();
  const std::vector<observe::Sample> history = files.history();
  Time end = Clock().now();
  if (!history.empty() && history.back().at < end - span) end = history.back().at;
  const Duration width = span / points_per_chart;
  std::map<Time, observe::Sample> points;
  for (const observe::Sample& sample : history) {
    if (sample.at < end - span) continue;
    observe::Sample& point = points[sample.at - sample.at.time_since_epoch() % width];
    point = {sample.at, point.records + sample.records, point.dead + sample.dead};
  }

  Buffer out;
  json::ObjectWriter object(out);
  object.integer("from", milliseconds_of(end - span)).integer("to", milliseconds_of(end));
  const auto add_list = [&](const char* name, const auto& list, auto write) {
    object.json(name, json::objects_text(list, write));
  };
  add_list("points", points, [](const auto& entry, json::ObjectWriter& each) {
    const observe::Sample& point = entry.second;
    each.integer("at", milliseconds_of(point.at)).integer("records", point.records).integer("dead", point.dead);
  });
  add_list("tiers", flow.tiers, [](const auto& tier, json::ObjectWriter& each) {
    each.text("name", tier.first).json("share", fmt::format("{}", tier.second));
  });
  add_list("stages", flow.stages, [](const observe::Flow::Stage& stage, json::ObjectWriter& each) {
    each.text("name", stage.name).json("is_sink", stage.is_sink ? "true" : "false").integer("entered", stage.entered);
  });
  add_list("alerts", files.alerts().incidents, [](const auto& entry, json::ObjectWriter& each) {
    const observe::Alert& alert = entry.second.alert;
    each.text("severity", name_of(alert.severity)).text("title", alert.title).text("details", alert.details);
    each.text("since", format_utc(entry.second.since));
  });
  object.close();
  return std::string(out.view());
}

}  // namespace bycatch::console
