// Masking by name alone would miss a value that a step copied, changed or quoted. So once a record is known to hold a
// secret, its message and its element keep only what is known to be harmless.

#include "triage/redactor.hpp"

#include "core/text.hpp"
#include "json/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace bycatch::triage {
namespace {

using json::Kind;
using json::Value;
using Words = std::unordered_set<std::string>;

/// A larger record is masked whole, so that it need not be held in memory.
constexpr std::size_t max_parsed_bytes = 16UZ << 20;
/// Shorter secrets and words turn up everywhere by chance.
constexpr std::size_t min_sought_secret = 6;
constexpr std::size_t min_sought_word = 3;
/// Seeking each secret in each value takes time that grows with their product. Past this many, all text is masked.
constexpr std::size_t max_sought_secrets = 1000;

bool is_in_word(char c) { return is_letter(c) || is_digit(c) || (c & 0x80) != 0; }

bool ends_with_name(std::string_view path, std::string_view name) {
  return path.ends_with(name) && (path.size() == name.size() || path[path.size() - name.size() - 1] == '.');
}

char folded(char c) { return c == ' ' || c == '-' ? '_' : to_lower(c); }

/// Adds a key to a path, for as long as it lives.
class Inside {
 public:
  Inside(std::string& path, std::string_view key) : path_(path), size_(path.size()) {
    path += '.';
    for (const char c : trim(key)) path += folded(c);
  }
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside() { path_.erase(size_); }

 private:
  std::string& path_;
  std::size_t size_;
};

/// Calls `take(start, word in lower case)`.
template <class Take>
void for_each_word(std::string_view text, Take take) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    while (at < text.size() && is_in_word(text[at])) ++at;
    if (at > start) take(start, to_lower(text.substr(start, at - start)));
  }
}

void add_words(std::string_view text, Words& words) {
  for_each_word(text, [&](std::size_t, std::string word) { words.insert(std::move(word)); });
}

/// Masked words with no other word between them become one mask.
template <class MustMask>
std::string mask_words(std::string_view text, MustMask must_mask) {
  std::string out;
  std::size_t copied = 0;
  bool follows_mask = false;
  for_each_word(text, [&](std::size_t start, const std::string& word) {
    const bool masks = must_mask(word);
    if (masks && !follows_mask) out.append(text, copied, start - copied).append(mask_text);
    if (masks) copied = start + word.size();
    follows_mask = masks;
  });
  return out.append(text, copied);
}

}  // namespace

std::string folded_name(std::string_view name) {
  std::string text(name);
  std::ranges::transform(text, text.begin(), folded);
  return text;
}

/// The masking of one letter.
class Redactor::Session {
 public:
  explicit Session(Redactor& redactor) : names_(redactor.names_), codec_(redactor.codec_) { codec_.reset(); }

  /// A record's bytes, or only the first of them, and its value if it has names to go by.
  struct Learnt {
    std::string_view bytes;
    std::uint64_t size = 0;
    std::optional<Value> value;
  };

  /// Notes the secrets of a record. All of a letter's records must be learnt before any is masked.
  Learnt learn_record(std::string_view bytes, std::uint64_t size, const Stream& stream) {
    const std::optional<Value> record = readable(bytes, size, stream);
    record ? learn(*record, false) : add_words(bytes, secret_words_);
    is_opaque_ |= !record;
    return {bytes, size, record};
  }
  std::optional<Value> learn_element(std::string_view text) {
    const std::optional<Value> element = codec_.decode(text);
    if (element) learn(*element, false);
    return element;
  }
  bool has_secrets() const { return is_opaque_ || !secrets_.empty(); }

  std::string mask_record(const Learnt& learnt, const Stream& stream) {
    const auto& [bytes, size, record] = learnt;
    if (!record) return fmt::format("[redacted: {}]", count_text(static_cast<std::int64_t>(size), "byte"));
    // JSON that has lost its text had a repeated key, whose earlier value is still in the bytes.
    if (!has_secrets() && (record->has_text() || is_csv(stream))) return std::string(bytes);
    has_header_ = is_csv(stream);
    return RecordCodec::encode(masked(*record, Leaves::remember), stream).value_or(std::string(mask_text));
  }

  std::string mask_output(std::string_view text) {
    const auto output = is_opaque_ ? std::nullopt : codec_.decode(text);
    return output ? json::to_string(masked(*output, Leaves::remember)) : fmt::format("\"{}\"", mask_text);
  }

  // These follow `mask_record`, which tells what is in plain sight.
  std::string mask_element(const std::optional<Value>& element) {
    return element ? json::to_string(masked(*element, Leaves::only_remembered)) : std::string(mask_text);
  }
  std::string mask_message(std::string_view message, std::string_view pattern) {
    if (message == pattern) return scrub(message);
    Words harmless{"found", "at", "byte", "and", "more"};
    add_words(pattern, harmless);
    return mask_words(message, [&](const std::string& word) {
      if (harmless.contains(word)) return is_secret_word(word);
      return secret_words_.contains(word) || !is_plain_word(word);
    });
  }
  /// For text that is not expected to hold values.
  std::string scrub(std::string_view text) const {
    return mask_words(text, [&](const std::string& word) { return is_secret_word(word); });
  }
  void mask_envelope(Envelope& envelope) {
    const auto mask_part = [&](std::string_view name, std::optional<std::string>& value) {
      const Inside inside(path_, name);
      if (value && (is_opaque_ || is_named(path_) || repeats_secret(*value))) value = mask_text;
    };
    mask_part("key", envelope.key);
    for (Header& header : envelope.headers) mask_part(header.name, header.value);
  }

 private:
  enum class Leaves : std::uint8_t { remember, only_remembered };

  /// Only an object has names to go by.
  std::optional<Value> readable(std::string_view bytes, std::uint64_t size, const Stream& stream) {
    if (size > max_parsed_bytes || is_named(every_field)) return std::nullopt;
    const auto record = codec_.decode(bytes, stream);
    return record && record->is(Kind::object) ? record : std::nullopt;
  }

  /// A name matches at any depth, and arrays on the way do not count.
  bool is_named(std::string_view path) const {
    return std::ranges::any_of(names_, [&](const std::string& name) { return ends_with_name(path, name); });
  }

  /// Whether a named field belongs inside this one. A scalar that stands here may be that field's value.
  bool is_parent(std::string_view path) const {
    return std::ranges::any_of(names_, [&](std::string_view name) {
      for (std::size_t dot = name.find('.', 1); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
        if (ends_with_name(path, name.substr(0, dot))) return true;
      }
      return false;
    });
  }

  /// A string may hold a whole document.
  bool embeds_named_field(const Value& value) const {
    if (!value.is_escaped()) return false;
    const std::string_view text = codec_.text_of(value);
    if (!text.contains('"')) return false;
    const std::string document = folded_name(text);
    return std::ranges::any_of(names_, [&](const std::string& name) {
      const std::string key = '"' + name.substr(name.rfind('.') + 1);
      return document.contains(key + '"') || document.contains(key + '\\');
    });
  }

  // Few letters ask these two, so what is in plain sight is put into sets only then.
  bool is_plain_word(const std::string& word) {
    sort_plain_texts();
    return plain_words_.contains(word);
  }
  bool is_plain_value(std::string_view text) {
    sort_plain_texts();
    return plain_values_.contains(text);
  }
  void sort_plain_texts() {
    for (const std::string_view name : std::exchange(unsorted_names_, {})) add_words(name, plain_words_);
    for (const std::string_view text : std::exchange(unsorted_values_, {})) {
      add_words(text, plain_words_);
      plain_values_.insert(text);
    }
  }

  bool is_secret_word(const std::string& word) const {
    return word.size() >= min_sought_word && secret_words_.contains(word);
  }

  bool repeats_secret(std::string_view text) const {
    if (text.size() < shortest_secret_) return false;
    const std::string lower = to_lower(text);
    if (lower.size() >= min_sought_word && secrets_.contains(lower)) return true;
    if (lower.size() < min_sought_secret) return false;
    return secrets_.size() > max_sought_secrets || std::ranges::any_of(secrets_, [&](const std::string& secret) {
             return secret.size() >= min_sought_secret && lower.contains(secret);
           });
  }

  void learn(const Value& value, bool is_secret) {
    if (value.is(Kind::object)) {
      for (const auto& [key, member] : value.members()) {
        const Inside inside(path_, key.name());
        learn(member, is_secret || is_named(path_));
      }
    } else if (value.is(Kind::array)) {
      for (const Value& element : codec_.parser().elements(value, codec_.arena())) learn(element, is_secret);
    } else if (!value.is_absent() && (is_secret || is_parent(path_) || embeds_named_field(value))) {
      const std::string_view text = codec_.text_of(value);
      secrets_.insert(to_lower(text));
      // Past the limit, a text is masked whether or not it is long enough to hold a secret.
      shortest_secret_ = secrets_.size() > max_sought_secrets ? 0 : std::min(shortest_secret_, text.size());
      add_words(text, secret_words_);
    }
  }

  Value masked(const Value& value, Leaves leaves) {
    Arena& arena = codec_.arena();
    if (value.is_absent()) return value;
    if (is_named(path_)) return Value::quoted(mask_text);
    if (value.is(Kind::object)) {
      auto* const members = arena.allocate<json::Member>(value.members().size());
      json::Member* end = members;
      for (const auto& [key, member] : value.members()) {
        const bool is_column = has_header_ && path_.empty();
        const bool hides_key = !is_column && repeats_secret(key.name());
        if (leaves == Leaves::remember && !hides_key) unsorted_names_.emplace_back(key.name());
        const Inside inside(path_, key.name());
        std::construct_at(end++, hides_key ? json::Key::plain(mask_text) : key, masked(member, leaves));
      }
      return Value::object({members, end});
    }
    if (value.is(Kind::array)) {
      const std::span<const Value> before = codec_.parser().elements(value, arena);
      auto* const elements = arena.allocate<Value>(before.size());
      for (std::size_t index = 0; index < before.size(); ++index)
        std::construct_at(elements + index, masked(before[index], leaves));
      return Value::array({elements, before.size()});
    }
    if (is_parent(path_)) return Value::quoted(mask_text);
    const std::string_view text = codec_.text_of(value);
    if (leaves == Leaves::only_remembered ? !is_plain_value(text) : repeats_secret(text))
      return Value::quoted(mask_text);
    if (leaves == Leaves::remember) unsorted_values_.push_back(text);
    return value;
  }

  const std::vector<std::string>& names_;
  RecordCodec& codec_;
  bool is_opaque_ = false;   ///< A record could not be parsed, so any of it may be secret.
  bool has_header_ = false;  ///< The outer keys are a CSV file's columns, and not the record's own.
  std::string path_;         ///< Of the value that is being looked at.
  std::size_t shortest_secret_ = SIZE_MAX;
  Words secrets_;
  Words secret_words_;
  // Views of what the codec holds until the next session.
  std::vector<std::string_view> unsorted_names_;
  std::vector<std::string_view> unsorted_values_;
  std::unordered_set<std::string_view> plain_values_;
  Words plain_words_;
};

Redactor::Redactor(const Redactions& redactions) {
  for (const auto& [field, spellings] : redactions) {
    for (const std::string& spelling : spellings) names_.push_back(folded_name(trim(spelling)));
  }
}

void Redactor::mask(Letter& letter) {
  if (!is_on()) return;
  detail::Failed& failed = letter.failed;
  const Stream& stream = *failed.stream;
  const std::uint64_t size = record_size(failed);
  const std::string bytes = record_bytes(failed, max_parsed_bytes);
  Session session(*this);
  const Session::Learnt record = session.learn_record(bytes, size, stream);
  const auto edit = letter.edit ? session.learn_record(*letter.edit, letter.edit->size(), stream) : Session::Learnt();
  const std::optional<Value> element = failed.element ? session.learn_element(*failed.element) : std::nullopt;

  replace_record(failed, session.mask_record(record, stream));
  if (letter.edit) letter.edit = session.mask_record(edit, stream);
  if (failed.rare().envelope) {
    Envelope envelope = *failed.rare().envelope;
    session.mask_envelope(envelope);
    letter.is_redacted =
        envelope.key != failed.rare().envelope->key || envelope.headers != failed.rare().envelope->headers;
    failed.edit_rare().envelope = std::make_shared<Envelope>(std::move(envelope));
  }
  letter.is_redacted |= failed.raw != bytes;
  if (!session.has_secrets()) return;

  letter.is_redacted = true;
  if (failed.element) failed.element = session.mask_element(element);
  // The messages of decoders hold only sizes and offsets.
  detail::Cause cause = *failed.cause;
  if (cause.step == "decode" && (cause.reason == "undecodable" || cause.reason == "too_large")) return;
  failed.message = session.mask_message(failed.message, cause.pattern);
  cause.pattern = session.scrub(cause.pattern);
  cause.trace = session.scrub(cause.trace);
  failed.cause = std::make_shared<detail::Cause>(std::move(cause));
}

std::string Redactor::mask_output(std::string_view output, std::string_view record, const Stream& stream) {
  if (!is_on()) return std::string(output);
  Session session(*this);
  session.learn_record(record, record.size(), stream);
  return session.mask_output(output);
}

}  // namespace bycatch::triage
