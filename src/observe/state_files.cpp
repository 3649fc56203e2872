#include "observe/state_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <utility>

namespace bycatch::observe {
namespace {

constexpr std::size_t kept_history_bytes = 512UZ << 10;

std::istream& operator>>(std::istream& in, Time& time) {
  std::int64_t microseconds = 0;
  in >> microseconds;
  time = Time(Duration(microseconds));
  return in;
}

std::istream& operator>>(std::istream& in, Severity& severity) {
  int number = 0;
  in >> number;
  severity = static_cast<Severity>(std::clamp<int>(number, 0, std::to_underlying(Severity::critical)));
  return in;
}

std::istream& operator>>(std::istream& in, Alert& alert) {
  return in >> std::quoted(alert.key) >> alert.severity >> std::quoted(alert.title) >> std::quoted(alert.details);
}

std::ostream& operator<<(std::ostream& out, Time time) { return out << time.time_since_epoch().count() << ' '; }
std::ostream& operator<<(std::ostream& out, Severity severity) { return out << static_cast<int>(severity) << ' '; }

std::ostream& operator<<(std::ostream& out, const Alert& alert) {
  return out << std::quoted(alert.key) << alert.severity << std::quoted(alert.title) << std::quoted(alert.details);
}

}  // namespace

Flow Flow::with_counts_of(const Report& report) const {
  Flow flow = *this;
  for (Stage& stage : flow.stages) {
    const auto count = report.entered_by_step.find(stage.name);
    if (count != report.entered_by_step.end()) stage.entered = count->second;
  }
  return flow;
}

std::vector<Sample> StateFiles::history() const {
  std::vector<Sample> samples;
  std::istringstream in(read("history"));
  for (Sample sample; in >> sample.at >> sample.records >> sample.dead;) samples.push_back(sample);
  return samples;
}

void StateFiles::add_to_history(const Sample& sample) const {
  const auto file = files_.open(state_dir_ + "/history", FileSystem::Mode::append_private);
  file->write(fmt::format("{} {} {}\n", sample.at.time_since_epoch().count(), sample.records, sample.dead));
  if (file->info().size < 2 * kept_history_bytes) return;
  const std::string text = read("history");
  replace("history", std::string_view(text).substr(text.find('\n', kept_history_bytes) + 1));
}

AlertBook StateFiles::alerts() const {
  AlertBook book;
  std::istringstream in(read("alerts"));
  Incident* last = nullptr;
  for (std::string word; in >> word;) {
    Incident incident;
    Notice notice;
    if (word == "incident" && in >> incident.since >> incident.alert) {
      last = &(book.incidents[incident.alert.key] = incident);
    } else if (word == "told" && last != nullptr && in >> std::quoted(notice.channel)) {
      in >> last->told[notice.channel];
    } else if (word == "notice" &&
               in >> std::quoted(notice.channel) >> notice.is_resolution >> notice.at >> notice.alert) {
      book.outbox.push_back(notice);
    }
  }
  return book;
}

void StateFiles::save(const AlertBook& book) const {
  std::ostringstream out;
  for (const auto& [key, incident] : book.incidents) {
    out << "incident " << incident.since << incident.alert << '\n';
    for (const auto& [channel, severity] : incident.told) out << "told " << std::quoted(channel) << severity << '\n';
  }
  for (const Notice& notice : book.outbox)
    out << "notice " << std::quoted(notice.channel) << notice.is_resolution << ' ' << notice.at << notice.alert << '\n';
  replace("alerts", out.view());
}

Flow StateFiles::flow() const {
  Flow flow;
  std::istringstream in(read("flow"));
  for (std::string word, name; in >> word >> std::quoted(name);) {
    word == "tier" ? in >> flow.tiers[name] : in >> flow.stages.emplace_back(name, word == "sink").entered;
  }
  return flow;
}

void StateFiles::save(const Flow& flow) const {
  std::ostringstream out;
  for (const auto& [name, is_sink, entered] : flow.stages)
    out << (is_sink ? "sink " : "step ") << std::quoted(name) << ' ' << entered << '\n';
  for (const auto& [name, share] : flow.tiers) out << "tier " << std::quoted(name) << ' ' << share << '\n';
  replace("flow", out.view());
}

std::string StateFiles::read(const char* name) const {
  const std::string path = state_dir_ + "/" + name;
  if (!files_.info(path)) return {};
  const auto file = files_.open(path, FileSystem::Mode::read);
  return file->read_string(0, file->info().size);
}

void StateFiles::replace(const char* name, std::string_view text) const {
  const std::string draft = fmt::format("{}/{}.new", state_dir_, name);
  const auto file = files_.open(draft, FileSystem::Mode::append_private);
  if (file->info().size > 0) file->truncate(0);
  file->write(text);
  files_.rename(draft, state_dir_ + "/" + name);
}

}  // namespace bycatch::observe
