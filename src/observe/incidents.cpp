#include "observe/incidents.hpp"

#include <algorithm>

namespace bycatch::observe {
namespace {

/// For a channel that is gone for good. The oldest notices give way.
constexpr std::ptrdiff_t max_waiting_notices = 200;

void post(AlertBook& book, const Notice& notice) {
  if (std::ranges::count(book.outbox, notice.channel, &Notice::channel) >= max_waiting_notices)
    book.outbox.erase(std::ranges::find(book.outbox, notice.channel, &Notice::channel));
  book.outbox.push_back(notice);
}

/// A critical incident that has eased or come anew is news again. PagerDuty pages only once for an open one, and a
/// channel for critical alerts alone hears no more of one that has eased, so for those it ends first.
bool forget_critical(AlertBook& book, Incident& incident, const Channel& channel, Time now) {
  const auto told = incident.told.find(channel.name);
  if (told == incident.told.end() || told->second != Severity::critical) return false;
  if (channel.kind == Channel::Kind::pagerduty || incident.alert.severity < channel.least_severity)
    post(book, {channel.name, true, incident.alert, now});
  incident.told.erase(told);
  return true;
}

}  // namespace

bool update_incidents(AlertBook& book, const Findings& findings, const std::vector<Channel>& channels, Time now,
                      Duration hold) {
  const auto exists = [&](const std::string& name) { return std::ranges::count(channels, name, &Channel::name) > 0; };
  bool changed = std::erase_if(book.outbox, [&](const Notice& notice) { return !exists(notice.channel); }) > 0;
  changed |= std::erase_if(book.incidents, [&](const auto& entry) {
               const auto& [key, incident] = entry;
               if (findings.firing.contains(key) || findings.undecided.contains(key)) return false;
               for (const auto& [channel, severity] : incident.told) {
                 if (exists(channel)) post(book, {channel, true, incident.alert, now});
               }
               return true;
             }) > 0;

  for (const auto& [key, alert] : findings.firing) {
    const auto [entry, is_new] = book.incidents.try_emplace(key, alert, now);
    changed |= is_new || entry->second.alert.severity != alert.severity;
    entry->second.alert = alert;
  }
  for (auto& [key, incident] : book.incidents) {
    if (now >= incident.since && now - incident.since < hold) continue;
    for (const Channel& channel : channels) {
      const Severity severity = incident.alert.severity;
      if (findings.renewed.contains(key) || (findings.is_flowing && severity < Severity::critical))
        changed |= forget_critical(book, incident, channel, now);
      const auto told = incident.told.find(channel.name);
      if (severity < channel.least_severity || (told != incident.told.end() && told->second >= severity)) continue;
      incident.told[channel.name] = severity;
      post(book, {channel.name, false, incident.alert, now});
      changed = true;
    }
  }
  return changed;
}

}  // namespace bycatch::observe
