#include "triage/changes.hpp"

#include "steps/field_path.hpp"
#include "triage/letter_rule.hpp"

#include <fmt/format.h>

namespace bycatch::triage {
namespace {

Letter letter_at_rest(Desk& desk, std::int64_t id) {
  std::optional<Letter> found;
  desk.for_each_exact({{.ids = {id}}}, Desk::Letters::at_rest, [&](Letter& letter) {
    found = std::move(letter);
    return false;
  });
  if (found) return std::move(*found);
  found = desk.find(id);
  if (!found) fatal(usage_error, fmt::format("there is no dead letter {}", id));
  fatal(usage_error, fmt::format("dead letter {} is {}", id, found->resolved_at ? "resolved" : "being replayed"));
}

std::string current_bytes(const Letter& letter) { return letter.edit ? *letter.edit : record_bytes(letter.failed); }

/// Edits that are stored together, in a transaction that stays short.
class EditQueue {
 public:
  explicit EditQueue(Desk& desk) : desk_(desk) {}

  void add(std::int64_t id, std::optional<std::string> bytes) {
    bytes_ += bytes ? bytes->size() : 0;
    edits_.push_back({id, std::move(bytes)});
  }
  bool is_full() const { return edits_.size() >= 8192 || bytes_ >= 8UZ << 20; }
  std::int64_t flush() {
    bytes_ = 0;
    return edits_.empty() ? 0 : sql::edit_letters(desk_.database(), std::exchange(edits_, {}), Clock().now());
  }

 private:
  Desk& desk_;
  std::vector<sql::Edit> edits_;
  std::size_t bytes_ = 0;
};

/// Calls `visit(letter, queue)` for each match, and returns how many edits were stored.
template <class Visit>
std::int64_t edit_each(Desk& desk, const Filter& filter, Visit visit) {
  EditQueue queue(desk);
  std::int64_t stored = 0;
  sql::FailureReader reader(desk.database());
  for (const auto& [block, bits] : desk.select(filter, Desk::Letters::at_rest)) {
    sql::read_block(desk.database(), reader, block, bits, [&](Letter& letter) {
      visit(letter, queue);
      return true;
    });
    if (queue.is_full()) stored += queue.flush();
  }
  return stored + queue.flush();
}

class Rewriter {
 public:
  Rewriter(const Rewrite& rewrite, const std::string& pipeline_name) : rules_(pipeline_name, Clock().now()) {
    if (!rewrite.record.empty()) record_ = rules_.compile(rewrite.record, "--expr");
    for (const auto& [name, rule] : rewrite.fields)
      fields_.emplace_back(steps::FieldPath(name), rules_.compile(rule, "--field " + name));
    for (const std::string& name : rewrite.removals) removals_.emplace_back(name);
  }

  /// Nothing if the rules leave the record as it is.
  Result<std::optional<std::string>> apply(const Letter& letter) {
    rules_.bind(letter);
    const Stream& stream = *letter.failed.stream;
    RecordCodec& codec = rules_.codec();
    std::optional<json::Value> record = rules_.record();
    const std::string before = record ? RecordCodec::encode(*record, stream).value_or("") : current_bytes(letter);
    if (record_) {
      const auto result = rules_.evaluate(*record_);
      if (!result) return std::unexpected(result.error());
      if (*result && (*result)->is(json::Kind::string)) {
        std::string text(codec.text_of(**result));
        if (fields_.empty() && removals_.empty()) return unless_same(std::move(text), current_bytes(letter));
        record = codec.decode(text, stream);
      } else if (*result) {
        record = *result;
      }
    }
    const bool needs_object = !fields_.empty() || !removals_.empty();
    if (!record || (needs_object && !record->is(json::Kind::object)))
      return invalid("the record does not parse as an object");
    Result<json::Value> changed = needs_object ? with_fields(*record) : *record;
    if (!changed) return std::unexpected(changed.error());
    Result<std::string> bytes = RecordCodec::encode(*changed, stream);
    if (!bytes) return std::unexpected(bytes.error());
    return unless_same(std::move(*bytes), before);
  }

 private:
  static std::optional<std::string> unless_same(std::string bytes, const std::string& before) {
    return bytes != before ? std::optional(std::move(bytes)) : std::nullopt;
  }

  Result<json::Value> with_fields(const json::Value& record) {
    Arena& arena = rules_.codec().arena();
    steps::ObjectEditor editor(record, fields_.size(), arena);
    for (const auto& [path, rule] : fields_) {
      const auto value = rules_.evaluate(rule);
      if (!value) return std::unexpected(value.error());
      if (const Result<> placed = *value ? path.set(editor, **value, arena) : Result<>(); !placed)
        return std::unexpected(placed.error());
    }
    for (const steps::FieldPath& path : removals_) path.remove(editor, rules_.codec().parser(), arena);
    return editor.value();
  }

  LetterRules rules_;
  std::optional<cel::Program> record_;
  std::vector<std::pair<steps::FieldPath, cel::Program>> fields_;
  std::vector<steps::FieldPath> removals_;
};

}  // namespace

bool edit(Desk& desk, std::int64_t id, std::string bytes) {
  const Letter letter = letter_at_rest(desk, id);
  if (bytes == current_bytes(letter)) return false;
  if (desk.redactor().is_on() && bytes.contains(mask_text) && !current_bytes(letter).contains(mask_text))
    fatal(usage_error,
          fmt::format("the new record holds `{}` in place of a value; --reveal shows the real one", mask_text));
  const bool is_original = bytes.size() == record_size(letter.failed) && bytes == record_bytes(letter.failed);
  EditQueue queue(desk);
  queue.add(id, is_original ? std::nullopt : std::optional(std::move(bytes)));
  if (queue.flush() == 0) fatal(usage_error, fmt::format("dead letter {} was replayed or resolved meanwhile", id));
  return true;
}

std::string bytes_to_edit(Desk& desk, std::int64_t id) {
  Letter letter = letter_at_rest(desk, id);
  std::string bytes = current_bytes(letter);
  desk.redactor().mask(letter);
  if (letter.is_redacted) fatal(usage_error, "this record has redacted values; add --reveal to edit it whole");
  return bytes;
}

Edited edit_all(Desk& desk, const Filter& filter, const Rewrite& rewrite,
                const std::function<void(const Letter&)>& preview) {
  Rewriter rewriter(rewrite, desk.pipeline_name());
  Edited result;
  const std::int64_t stored = edit_each(desk, filter, [&](Letter& letter, EditQueue& queue) {
    Result<std::optional<std::string>> bytes = rewriter.apply(letter);
    if (!bytes) {
      ++result.errors[bytes.error().pattern.empty() ? bytes.error().message : bytes.error().pattern];
    } else if (!*bytes) {
      ++result.unchanged;
    } else if (preview) {
      ++result.edited;
      letter.edit = std::move(*bytes);
      letter.edited_at = Clock().now();
      desk.redactor().mask(letter);
      preview(letter);
    } else {
      queue.add(letter.id, std::move(*bytes));
    }
  });
  result.edited += stored;
  return result;
}

std::int64_t undo_edits(Desk& desk, const Filter& filter) {
  return edit_each(desk, filter, [](const Letter& letter, EditQueue& queue) {
    if (letter.edit) queue.add(letter.id, std::nullopt);
  });
}

std::int64_t discard(Desk& desk, const Filter& filter) {
  return sql::discard_letters(desk.database(), desk.select(filter, Desk::Letters::at_rest), Clock().now());
}

Purged purge(Desk& desk, const Filter& filter, Duration age, const std::function<bool()>& may_go_on) {
  const Time before = Clock().now() - age;
  const LetterSet letters = filter.narrows() || filter.selection.limit ? desk.select(filter, Desk::Letters::resolved)
                                                                       : sql::resolved_before(desk.database(), before);
  return sql::purge_letters(desk.database(), letters, before, may_go_on);
}

}  // namespace bycatch::triage
