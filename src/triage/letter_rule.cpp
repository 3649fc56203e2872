#include "triage/letter_rule.hpp"

#include "core/text.hpp"
#include "triage/export.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::triage {

cel::Program LetterRules::compile(const std::string& expression, std::string_view option) {
  cel::CompileOptions options{letter_columns()};
  options.variables.insert(options.variables.end(), {"record", "now"});
  const auto program = cel::Program::compile(expression, options);
  if (!program) {
    const cel::CompileError& error = program.error();
    fatal(usage_error, fmt::format("{}: {}\n  {}\n  {}", option, error.message, printable(expression),
                                   underline(expression, error.offset, error.length)));
  }
  uses_record_ |= program->uses("record");
  uses_columns_ |= std::ranges::any_of(letter_columns(), [&](const std::string& name) { return program->uses(name); });
  return *program;
}

void LetterRules::bind(const Letter& letter) {
  codec_.reset();
  letter_ = &letter;
  is_decoded_ = false;
  const auto view = [&](const json::Value& value) { return cel::Value::of(value, codec_.parser(), codec_.arena()); };
  const std::vector<std::string>& names = letter_columns();
  values_.assign(names.size(), {});
  const json::Value columns = uses_columns_ ? letter_value(letter, pipeline_name_, codec_) : json::Value::object({});
  for (const auto& [key, value] : columns.members()) {
    const auto time = key.name().ends_with("_at") ? parse_iso_time(value.text()) : std::nullopt;
    values_[std::ranges::find(names, key.name()) - names.begin()] =
        time ? cel::Value::timestamp(time->instant()) : view(value);
  }
  if (uses_record_) record();
  values_.push_back(uses_record_ && record_ ? view(*record_) : cel::Value());
  values_.push_back(cel::Value::timestamp(Instant::of(now_)));
}

const std::optional<json::Value>& LetterRules::record() {
  if (std::exchange(is_decoded_, true)) return record_;
  const detail::Failed& failed = letter_->failed;
  const bool is_too_large = !letter_->edit && record_size(failed) > json::max_record_bytes;
  return record_ = is_too_large ? std::nullopt
                                : codec_.decode(letter_->edit ? *letter_->edit : record_bytes(failed), *failed.stream);
}

Result<bool> LetterRules::test(const cel::Program& rule) { return evaluator_.test(rule, values_, codec_.arena()); }

Result<std::optional<json::Value>> LetterRules::evaluate(const cel::Program& rule) {
  const Result<cel::Value> value = evaluator_.evaluate(rule, values_, codec_.arena());
  if (!value) return std::unexpected(value.error());
  if (value->is_empty_optional()) return std::nullopt;
  const Result<json::Value> converted = evaluator_.to_json(*value, codec_.arena());
  if (!converted) return std::unexpected(converted.error());
  return *converted;
}

}  // namespace bycatch::triage
