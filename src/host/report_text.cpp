#include "host/report_text.hpp"

#include "core/text.hpp"

#include <iomanip>
#include <sstream>

namespace bycatch::host {
namespace {

struct Writer {
  void number(std::int64_t& value) { out << value << ' '; }
  void text(std::string& value) { out << std::quoted(to_text(value)) << ' '; }
  std::ostringstream out;
};

struct Reader {
  void number(std::int64_t& value) { in >> value; }
  void text(std::string& value) { in >> std::quoted(value); }
  std::istringstream in;
};

/// Writes or reads, so that the order of the parts stands once.
template <class Way>
class Walk {
 public:
  explicit Walk(Way& way) : way_(way) {}

  void report(Report& report) {
    all(report.state, report.ledger, report.this_run, report.groups, report.dead_by_step, report.failures,
        report.entered_by_step, report.defaults_used, report.system_errors, report.judged_records, report.judged_dead,
        report.recent_records, report.recent_dead);
    std::vector<Error> errors(report.error ? 1 : 0, report.error.value_or(Error()));
    one(errors);
    if (!errors.empty()) report.error = errors.front();
  }

 private:
  template <class... Parts>
  void all(Parts&... parts) {
    (one(parts), ...);
  }
  void one(std::string& text) { way_.text(text); }
  template <class Number>
    requires std::is_scalar_v<Number>
  void one(Number& number) {
    auto wide = static_cast<std::int64_t>(number);
    way_.number(wide);
    number = static_cast<Number>(wide);
  }
  void one(Ledger& ledger) {
    Ledger::for_each_count([&](const char*, auto count) { one(ledger.*count); });
  }
  void one(Error& error) { all(error.category, error.type, error.message, error.pattern, error.trace); }
  void one(Report::DefaultUse& use) { all(use.step, use.field, use.count); }
  void one(Report::Group& group) {
    detail::Cause cause = group.cause ? *group.cause : detail::Cause();
    all(cause.step, cause.category, cause.reason, cause.type, cause.pattern, cause.group, group.count);
    group.cause = std::make_shared<detail::Cause>(std::move(cause));
  }
  template <class First, class Second>
  void one(std::pair<First, Second>& pair) {
    all(pair.first, pair.second);
  }
  template <class Element>
  void one(std::vector<Element>& list) {
    std::size_t size = list.size();
    one(size);
    list.resize(size);
    for (Element& element : list) one(element);
  }
  template <class Key, class Value>
  void one(std::map<Key, Value>& map) {
    std::vector<std::pair<Key, Value>> entries(map.begin(), map.end());
    one(entries);
    map.insert_range(entries);
  }

  Way& way_;
};

}  // namespace

std::string encode_report(Report report) {
  Writer writer;
  Walk(writer).report(report);
  return writer.out.str();
}

Report decode_report(const std::string& text) {
  Reader reader{std::istringstream(text)};
  Report report;
  Walk(reader).report(report);
  return report;
}

}  // namespace bycatch::host
