#include "store/bucket/presence.hpp"

#include "core/clock.hpp"
#include "core/hash.hpp"
#include "core/host_name.hpp"
#include "core/sleep.hpp"

namespace bycatch::bucket {
namespace {

constexpr const char* sign_name = "running";
/// Those that commands need of a run, and that never quote a record.
constexpr std::array shown_notices = {"activity", "config_hash"};
constexpr Duration least_sign_gap = std::chrono::seconds(1);
constexpr Duration sign_gap = std::chrono::seconds(5);
constexpr Duration sign_life = std::chrono::seconds(30);

std::string folder_id_of(const Home& home) { return hex_of(hash_of(host_name() + real_path(home.dir))); }

}  // namespace

Presence::Presence(const Home& home, std::string label)
    : replica_(home),
      folder_id_(folder_id_of(home)),
      label_(std::move(label)),
      thread_([this](const std::stop_token& stop) { show(stop); }) {}

// The sign is only a courtesy, and a bucket that is out of reach is reported by the next commit.
// NOLINTBEGIN(bugprone-empty-catch)
void Presence::show(const std::stop_token& stop) {
  const Log& log = replica_.log();
  Clock clock;
  ObjectMarks shown;
  Duration shown_at{};
  do {
    try {
      ObjectMarks marks = sign();
      if (marks == shown && clock.steady() - shown_at < sign_gap) continue;
      shown_at = clock.steady();
      if (replica_.is_behind()) replica_.catch_up();
      if (replica_.is_displaced()) return;
      log.objects().put_up(log.name_beside(sign_name), marks);
      shown = std::move(marks);
    } catch (...) {
    }
  } while (sleep_unless_stopped(stop, least_sign_gap));
}

ObjectMarks Presence::sign() {
  ObjectMarks marks{{store_mark, "sign"}, {"folder", folder_id_}, {"label", label_}};
  for (const std::string_view name : shown_notices) {
    sql::Query row = replica_.query("SELECT text FROM notices WHERE name = ?");
    if (row.bind(name).next()) marks.emplace(name, row.text(0));
  }
  return marks;
}

Presence::~Presence() {
  thread_ = {};
  try {
    if (!replica_.is_displaced()) replica_.log().objects().remove(replica_.log().name_beside(sign_name));
  } catch (...) {
  }
}
// NOLINTEND(bugprone-empty-catch)

std::optional<Presence::Run> Presence::elsewhere(const Home& home) {
  const Log log(home.url, home.pipeline_name);
  const std::optional<ObjectInfo> sign = log.objects().find(log.name_beside(sign_name));
  // Of a run in this folder, the lock tells better.
  if (!sign || sign->mark("folder") == folder_id_of(home) || Clock().now() - sign->written_at > sign_life)
    return std::nullopt;
  Run run{sign->mark("label")};
  for (const char* name : shown_notices) run.notices[name] = sign->mark(name);
  return run;
}

}  // namespace bycatch::bucket
