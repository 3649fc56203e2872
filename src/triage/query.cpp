#include "triage/query.hpp"

#include "triage/export.hpp"

namespace bycatch::triage {

void query(Desk& desk, const std::string& sql, const sql::TakeRow& take) {
  if (!desk.folder().connect()) fatal(usage_error, "this pipeline has not run yet, so it has no store to query");
  RecordCodec codec;
  // A row's columns are asked for one after another.
  std::optional<std::int64_t> last_id;
  json::Value last;
  const auto masked = [&](std::int64_t id, std::string_view column) -> std::optional<std::string> {
    if (last_id != id) {
      last_id.reset();
      codec.reset();
      const std::optional<Letter> letter = desk.find(id);
      last = letter ? letter_value(*letter, desk.pipeline_name(), codec) : json::Value::object({});
      last_id = id;
    }
    const json::Value* const value = last.find(column);
    return value != nullptr && !value->is(json::Kind::null) ? std::optional<std::string>(codec.text_of(*value))
                                                            : std::nullopt;
  };
  desk.folder().run_user_query(sql, desk.redactor().is_on() ? sql::MaskedColumn(masked) : nullptr, take);
}

}  // namespace bycatch::triage
