#include "connectors/gcp/storage/output_objects.hpp"

#include "connectors/gcp/storage/bucket.hpp"

#include <fmt/format.h>

#include <charconv>
#include <filesystem>

namespace bycatch::gcp::storage {
namespace {

/// Shows that an object was made from a certain draft.
constexpr const char* last_part_mark = "bycatch-last-part";

std::int64_t number_after(const std::string& prefix, const std::string& name) {
  std::int64_t number = 0;
  std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
  return number;
}

}  // namespace

OutputObjects::OutputObjects(const Address& address, std::string pipeline_name)
    : objects_(open_bucket(address, "roles/storage.objectUser")),
      pipeline_name_(std::move(pipeline_name)),
      folder_(address.path.substr(0, address.path.rfind('/') + 1)),
      stem_(std::filesystem::path(address.path).stem()),
      extension_(std::filesystem::path(address.path).extension()) {}

std::string OutputObjects::name_of(std::int64_t number) const {
  return fmt::format("{}{}-{:06}{}", folder_, stem_, number, extension_);
}

std::string OutputObjects::parts_prefix(const OutputState& state) const {
  return fmt::format("{}.{}-{}-", folder_, stem_, state.owner);
}

std::string OutputObjects::part_name(const OutputState& state, std::int64_t serial) const {
  return fmt::format("{}{}-{}.part", parts_prefix(state), state.opening, serial);
}

std::vector<std::int64_t> OutputObjects::numbers_from(std::int64_t number) const {
  const std::string prefix = folder_ + stem_ + "-";
  std::vector<std::int64_t> numbers;
  // A listing goes by text, in which a number with more digits may come first.
  objects_->list(prefix, std::min(name_of(number), prefix + "1"), [&](const ObjectInfo& object) {
    const std::int64_t found = number_after(prefix, object.name);
    if (found >= number && object.name == name_of(found)) numbers.push_back(found);
  });
  return numbers;
}

std::vector<std::string> OutputObjects::parts_up_to(const OutputState& state) const {
  const std::string prefix = parts_prefix(state);
  std::vector<std::string> names;
  objects_->list(prefix, "", [&](const ObjectInfo& object) {
    if (number_after(prefix, object.name) <= state.opening) names.push_back(object.name);
  });
  return names;
}

void OutputObjects::add_part(const std::string& name, const Blob& bytes) const {
  if (!objects_->create(name, bytes, {{pipeline_mark, pipeline_name_}})) refuse_taken(name);
}

void OutputObjects::join_parts(const std::string& name, const std::vector<std::string>& parts) const {
  if (!objects_->join(name, parts, {{pipeline_mark, pipeline_name_}})) refuse_taken(name);
}

std::string OutputObjects::loss_of(const Draft& draft) const {
  return fmt::format("{} is missing, and so are the hidden parts that it is made of",
                     objects_->url_of(name_of(draft.number)));
}

bool OutputObjects::publish(const Draft& draft) const {
  const std::string name = name_of(draft.number);
  // The first part is removed first, and only once the object exists, which a reader may since have moved away.
  const bool has_parts = objects_->find(draft.parts.front()).has_value();
  std::optional<ObjectInfo> object = objects_->find(name);
  if (has_parts) {
    if (!object)
      object =
          objects_->join(name, draft.parts, {{pipeline_mark, pipeline_name_}, {last_part_mark, draft.parts.back()}});
    if (!object) object = objects_->find(name);
    if (!object || object->mark(last_part_mark) != draft.parts.back()) refuse_taken(name);
  }
  remove(draft.parts);
  return object.has_value();
}

void OutputObjects::remove(const std::vector<std::string>& names) const {
  for (const std::string& name : names) objects_->remove(name);
}

void OutputObjects::refuse_taken(const std::string& name) const {
  fatal("output_exists",
        fmt::format("{} exists, and this pipeline did not write it\n"
                    "  move it away, or give the sink another `url`; before a first run, `mode: append` "
                    "numbers on after it",
                    objects_->url_of(name)));
}

}  // namespace bycatch::gcp::storage
