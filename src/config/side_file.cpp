#include "config/side_file.hpp"

#include "connectors/file/connector.hpp"
#include "io/file_system.hpp"
#include "runner/dry_run.hpp"

#include <fmt/format.h>

namespace bycatch::config {

RecordReader open_side_file(const Setting& path, Workshop& workshop) {
  const SourceComponent file = file::source_component();
  Setting source{.kind = Setting::Kind::map, .children = {path}};
  source.children[0].key = file.name();
  validate(source, {.type = Option::Type::object, .keys = file.options}, workshop.problems);

  return [input = file.make(source, workshop), limits = workshop.limits](const TakeRecord& take) {
    FileSystem files;
    Clock clock;
    bool wants_more = true;
    const Chain chain{.steps = {input.decoder}};
    DryRun run(chain, clock, [&](std::size_t, const void* value, const ValueType&) {
      wants_more = wants_more && take(*static_cast<const json::Value*>(value));
    });
    const Context context{.files = &files, .limits = limits};
    input.source->open(context, {});
    Chunk chunk;
    for (auto status = Source::Status::more; wants_more && status != Source::Status::end;) {
      chunk.reset(SIZE_MAX);
      status = input.source->read(chunk);
      for (const detail::Failed& failed : run.run(chunk).failures) {
        wants_more =
            wants_more &&
            take(invalid(fmt::format("{}:{}: {}", failed.stream->topic, failed.position, failed.cause->pattern)));
      }
    }
  };
}

}  // namespace bycatch::config
