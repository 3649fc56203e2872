#include "store/bucket/log.hpp"

#include "json/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

namespace bycatch::bucket {
namespace {

std::atomic<Opener> chosen_opener = nullptr;

}  // namespace

void use_opener(Opener opener) { chosen_opener = opener; }

ObjectPlace open_place(const std::string& url) {
  const Opener opener = chosen_opener;
  if (opener == nullptr) fatal(usage_error, "a store in a bucket needs a pipeline file");
  return opener(url);
}

Log::Log(const std::string& url, const std::string& pipeline_name)
    : place_(open_place(url)),
      folder_(fmt::format("{}{}{}/", place_.path, place_.path.empty() || place_.path.ends_with('/') ? "" : "/",
                          pipeline_name)) {}

std::string Log::name_of(std::int64_t number) const { return fmt::format("{}log-{:012}", folder_, number); }

std::vector<Log::Entry> Log::entries_from(std::int64_t number) const {
  const std::string prefix = folder_ + "log-";
  std::vector<Entry> entries;
  objects().list(prefix, name_of(number), [&](ObjectInfo object) {
    const std::string_view digits = std::string_view(object.name).substr(prefix.size());
    const auto found = json::to_int64(digits.substr(std::min(digits.size(), digits.find_first_not_of('0'))));
    if (found && object.name == name_of(*found)) entries.push_back({*found, std::move(object)});
  });
  return entries;
}

std::vector<Log::Entry> Log::entries_after(std::int64_t number, std::int64_t generation) const {
  std::vector<Entry> entries = entries_from(number);
  const bool continues =
      !entries.empty() && entries.front().number == number && entries.front().object.generation == generation;
  if (continues) {
    entries.erase(entries.begin());
  } else if (number > 0) {
    entries = entries_from(0);
  }
  const auto whole = std::find_if(entries.rbegin(), entries.rend(), std::mem_fn(&Entry::is_whole));
  const bool has_whole = whole != entries.rend();
  if (has_whole) entries.erase(entries.begin(), std::prev(whole.base()));
  const bool has_start = has_whole || continues || (number == 0 && entries.empty());
  const std::int64_t first = has_whole ? entries.front().number : number + 1;
  if (!has_start || (!entries.empty() && entries.back().number != first + std::ssize(entries) - 1)) {
    fatal("damaged_state", fmt::format("objects are missing from the store in {}\n"
                                       "  put them back, correct `store`, or start over with `bycatch reset`",
                                       url()));
  }
  return entries;
}

Log::Entry Log::append(std::int64_t number, const Blob& journal, bool is_whole) const {
  const auto object = objects().create(name_of(number), journal, {{store_mark, is_whole ? "whole" : "change"}});
  // A number is free again once a later whole entry has replaced it, so a writer that slept must look ahead too.
  if (!object || std::ranges::any_of(entries_from(number + 1), &Entry::is_whole))
    fatal(setback_error, fmt::format("another machine wrote to the store in {} at the same moment", url()));
  return {number, *object};
}

}  // namespace bycatch::bucket
