#include "console/overview.hpp"

#include "core/calendar.hpp"
#include "core/clock.hpp"
#include "json/writer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::console {
namespace {

constexpr std::int64_t points_per_chart = 90;

template <class List, class Write>
void write_list(Buffer& out, const List& list, Write write) {
  out.append('[');
  for (bool is_first = true; const auto& element : list) {
    if (!std::exchange(is_first, false)) out.append(',');
    json::ObjectWriter object(out);
    write(element, object);
    object.close();
  }
  out.append(']');
}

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
  write_list(object.key("points"), points, [](const auto& entry, json::ObjectWriter& each) {
    const observe::Sample& point = entry.second;
    each.integer("at", milliseconds_of(point.at)).integer("records", point.records).integer("dead", point.dead);
  });
  write_list(object.key("tiers"), flow.tiers, [](const auto& tier, json::ObjectWriter& each) {
    each.text("name", tier.first).json("share", fmt::format("{}", tier.second));
  });
  write_list(object.key("stages"), flow.stages, [](const observe::Flow::Stage& stage, json::ObjectWriter& each) {
    each.text("name", stage.name).json("is_sink", stage.is_sink ? "true" : "false").integer("entered", stage.entered);
  });
  write_list(object.key("alerts"), files.alerts().incidents, [](const auto& entry, json::ObjectWriter& each) {
    const observe::Alert& alert = entry.second.alert;
    each.text("severity", name_of(alert.severity)).text("title", alert.title).text("details", alert.details);
    each.text("since", format_utc(entry.second.since));
  });
  object.close();
  return std::string(out.view());
}

}  // namespace bycatch::console
