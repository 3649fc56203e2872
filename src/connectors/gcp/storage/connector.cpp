#include "connectors/gcp/storage/connector.hpp"

#include "connectors/file/connector.hpp"
#include "connectors/file/format_keys.hpp"
#include "connectors/gcp/connector.hpp"
#include "connectors/gcp/storage/bucket.hpp"
#include "connectors/gcp/storage/object_sink.hpp"
#include "connectors/gcp/storage/object_source.hpp"
#include "decoding/decoder.hpp"

#include <algorithm>
#include <filesystem>

namespace bycatch::gcp::storage {
namespace {

constexpr std::string_view glob_signs = "*?[";

Address address_of(const Setting& gcs, bool may_be_glob, Problems& problems) {
  if (!is_built) report_not_built(gcs, problems);
  const Setting& url = gcs["url"];
  Address address = Address::parse(url.text).value_or(Address());
  if (url.is_set() && address.bucket.empty())
    problems.add(url.place, url.shown() + " is not a Cloud Storage URL", "it has the form gs://BUCKET/PATH");
  if (!may_be_glob && address.path.find_first_of(glob_signs) != std::string::npos)
    problems.add(url.place, "only a source's URL can hold `*`, `?` or `[`");
  address.emulator = gcs["emulator"].text;
  return address;
}

/// Its own keys, and those of the file connector that mean the same here.
Option gcs_option(const char* doc, std::vector<Option> keys, const Option& file,
                  std::initializer_list<std::string_view> left_out) {
  for (const Option& key : file.keys) {
    if (std::ranges::count(left_out, key.name) == 0) keys.push_back(key);
  }
  keys.push_back(emulator_option());
  return {.name = "gcs", .type = Option::Type::object, .doc = doc, .keys = std::move(keys), .shorthand = "url"};
}

Input make_input(const Setting& settings, Workshop& workshop) {
  const Setting& gcs = settings["gcs"];
  [[maybe_unused]] const Address address = address_of(gcs, /*may_be_glob=*/true, workshop.problems);
  // A folder may hold objects of any format.
  const bool has_extension = std::filesystem::path(address.path).has_extension();
  const formats::Format format = file::input_format_of(gcs, has_extension ? address.path : "*", workshop.problems);
  Input input{nullptr, decoding::make_decoder(format, workshop.limits)};
  if constexpr (is_built) {
    input.source = make_object_source(address, workshop.pipeline_name,
                                      {.format = format, .changed_is_new = gcs["on_change"].text == "new_file"});
  }
  return input;
}

std::shared_ptr<Sink> make_output(const Setting& settings, Workshop& workshop) {
  const Setting& gcs = settings["gcs"];
  ObjectSinkOptions options{.address = address_of(gcs, /*may_be_glob=*/false, workshop.problems),
                            .pipeline_name = workshop.pipeline_name,
                            .csv = file::output_style_of(gcs, gcs["url"], workshop.problems),
                            .appends = gcs["mode"].text == "append"};
  options.size = gcs["roll"]["size"].size().value_or(options.size);
  options.every = gcs["roll"]["every"].duration().value_or(options.every);
  if (options.csv && workshop.builds_letter_target)
    workshop.problems.add(gcs["url"].place, "an archive of dead letters is JSON Lines", "end its name with .jsonl");
  if (std::string& path = options.address.path; !std::filesystem::path(path).has_extension())
    path += std::string(path.empty() || path.ends_with('/') ? "" : "/") + (options.csv ? "part.csv" : "part.jsonl");
  if constexpr (is_built) {
    return make_object_sink(std::move(options));
  } else {
    return nullptr;
  }
}

}  // namespace

SourceComponent source_component() {
  const Option url{.name = "url", .doc = "`gs://BUCKET/PATH`: an object, a folder or a glob.", .required = true};
  return {{gcs_option("Reads objects from Cloud Storage, as `file` reads files.", {url},
                      file::source_component().options.front(), {"path", "follow"})},
          make_input};
}

SinkComponent sink_component() {
  using enum Option::Type;
  const std::vector<Option> keys{
      {"url", text, "`gs://BUCKET/out/deals.jsonl` gives `out/deals-000001.jsonl` and so on.", true},
      {.name = "mode",
       .doc = "What happens if objects have the names to come; `append` numbers on after them.",
       .fallback = "refuse",
       .choices = {"refuse", "append"}},
      {.name = "roll",
       .type = object,
       .doc = "When an object is finished, and appears.",
       .keys = {{"size", size, "At this size.", false, "128MiB", {}, 1, 1LL << 40},
                {"every", duration, "This long after its first record.", false, "5m"}}}};
  return {{gcs_option("Writes numbered objects of JSON Lines or CSV to Cloud Storage, exactly once.", keys,
                      file::sink_component().options.front(), {"path", "mode", "roll"})},
          make_output};
}

Option store_option() {
  const Option url{
      .name = "url", .doc = "`gs://BUCKET/PATH`; the pipeline has the folder `PATH/NAME/`.", .required = true};
  return gcs_option("A Cloud Storage bucket, for one run at a time on any machine.", {url}, {}, {});
}

// No object's name holds a line end.
std::string store_url_of(const Setting& gcs, Problems& problems) {
  const Address address = address_of(gcs, /*may_be_glob=*/false, problems);
  return address.url() + "\n" + address.emulator;
}

ObjectPlace open_store_place(const std::string& store_url) {
  const std::size_t end = store_url.find('\n');
  std::optional<Address> address = Address::parse(store_url.substr(0, end));
  if (!address) fatal(usage_error, "a store in a bucket has the form gs://BUCKET/PATH");
  if (end != std::string::npos) address->emulator = store_url.substr(end + 1);
  if constexpr (is_built) {
    return {open_bucket(*address, "roles/storage.objectUser"), address->path};
  } else {
    fatal(usage_error, std::string("this build cannot reach a store in a bucket; ") + how_to_build);
  }
}

}  // namespace bycatch::gcp::storage
