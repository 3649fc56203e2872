#include "json/parser.hpp"

#include "core/buffer.hpp"
#include "core/text.hpp"
#include "json/number.hpp"
#include "json/writer.hpp"

#include <simdjson.h>

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace bycatch::json {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(padding_bytes >= simdjson::SIMDJSON_PADDING);

/// The bytes that take a text off the quickest path.
struct RareBytes {
  bool backslash = false;
  bool control = false;
};

RareBytes find_rare_bytes(std::string_view text) {
  using Lanes = unsigned char __attribute__((vector_size(16)));
  const auto any = [](auto lanes) {
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(lanes);
    return (halves[0] | halves[1]) != 0;
  };
  if (text.size() < sizeof(Lanes)) {
    return {text.contains('\\'), std::ranges::any_of(text, [](unsigned char c) { return c < ' '; })};
  }
  decltype(Lanes{} == 0) backslashes{};
  auto controls = backslashes;
  const auto look_at = [&](std::size_t at) {
    Lanes lanes;
    std::memcpy(&lanes, text.data() + at, sizeof lanes);
    backslashes |= lanes == '\\';
    controls |= lanes < ' ';
  };
  for (std::size_t at = 0; at + sizeof(Lanes) < text.size(); at += sizeof(Lanes)) look_at(at);
  look_at(text.size() - sizeof(Lanes));
  return {any(backslashes), any(controls)};
}

const char* skip_space(const char* at) {
  while (is_space(*at)) ++at;
  return at;
}

/// Keeps each key's first place and last value, and returns how many members are left.
std::size_t merge_repeated_keys(std::span<Member> members) {
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Member& member : members) {
    const std::size_t place = places.try_emplace(member.key.name(), places.size()).first->second;
    members[place] = member;
  }
  return places.size();
}

}  // namespace

/// Visits every value with simdjson's On-Demand reader. That reader checks only what it is asked for, and its DOM
/// refuses long integers, so numbers and literals are checked here, as tokens.
class Parser::Walker {
 public:
  explicit Walker(int max_depth) : max_depth_(max_depth) {
    // The reader tracks depth itself in unoptimized builds, and must not trip before our own limit does.
    if (reader_.allocate(0, highest_max_depth + 2) != simdjson::SUCCESS) throw std::bad_alloc();
  }

  /// Arrays are opened to `open_depth` levels of nesting.
  bool parse(std::string_view text, Arena& arena, int open_depth, Value& value) {
    text_ = trim(text);
    arena_ = &arena;
    const RareBytes rare = find_rare_bytes(text_);
    has_escapes_ = rare.backslash;
    // Text cannot be copied to the output if it spans lines or repeats a key. Such a record keeps only its parts.
    keeps_text_ = !rare.control;
    open_depth_ = keeps_text_ ? open_depth : max_depth_;
    repeats_keys_ = false;
    if (!walk_document(value)) return false;
    if (!repeats_keys_ || !keeps_text_) return true;
    keeps_text_ = false;
    open_depth_ = max_depth_;
    return walk_document(value);
  }

  std::string_view unescape(std::string_view contents, Arena& arena) {
    quoted_.clear();
    quoted_.append('"');
    quoted_.append(contents);
    quoted_.append('"');
    text_ = quoted_.view();
    return arena.copy(iterate().get_string().value());
  }

  const ParseError& error() const { return error_; }

 private:
  simdjson::simdjson_result<ondemand::document> iterate() {
    return reader_.iterate(text_.data(), text_.size(), text_.size() + padding_bytes);
  }
  const char* end() const { return text_.data() + text_.size(); }

  bool walk_document(Value& value) {
    members_used_ = 0;
    elements_.clear();
    if (const auto code = iterate().get(document_)) return refuse_text(code);
    const char* after = nullptr;
    if (text_[0] == '{' || text_[0] == '[') {
      // Checked first, because the reader trusts that a document ends with its closing bracket.
      if (text_.back() != (text_[0] == '{' ? '}' : ']')) return refuse_unclosed();
      ondemand::value root;
      if (const auto code = document_.get_value().get(root)) return refuse(code);
      after = walk(root, 0, true, [&]() -> Value& { return value; });
    } else {
      after = walk_scalar(document_, document_.raw_json_token().value_unsafe(), value);
    }
    if (after == nullptr) return false;
    return after == end() || refuse("text follows the value", skip_space(after));
  }

  /// Each `walk` returns the end of the value's text, or null once it has set the error.
  /// An object's members are kept only if `reachable`: one inside an unopened array is checked and forgotten.
  /// `place()` is where the value goes, which may move while a container is walked.
  template <class Place>
  [[gnu::always_inline]] const char* walk(ondemand::value source, int depth, bool reachable, Place place) {
    const std::string_view token = source.raw_json_token();
    if (token[0] != '{' && token[0] != '[') [[likely]] {
      return walk_scalar(source, token, place());
    }
    if (depth == max_depth_) {
      error_ = {ParseError::Kind::too_deep, "nested too deeply", offset_of(token.data())};
      return nullptr;
    }
    Value value;
    const char* const after = token[0] == '{' ? walk_object(source, token.data(), depth + 1, reachable, value)
                                              : walk_array(source, token.data(), depth + 1, reachable, value);
    place() = value;
    // The last bracket closed an inner value. The reader would go on with whatever byte follows the text.
    if (after == end() && depth > 0) [[unlikely]] {
      refuse(ends_early, end());
      return nullptr;
    }
    return after;
  }

  /// `token` runs up to the next token, so it may end with spaces.
  template <class Source>
  [[gnu::always_inline]] const char* walk_scalar(Source& source, std::string_view token, Value& value) {
    while (is_space(token.back())) token.remove_suffix(1);
    if (token[0] == '"') {
      const std::string_view contents(token.data() + 1, token.size() - 2);
      const bool escaped = has_escapes_ && contents.contains('\\');
      if (escaped ? source.get_string().error() : source.get_raw_json_string().error()) {
        refuse("a string has a bad escape", token.data());
        return nullptr;
      }
      value = Value::quoted(contents, escaped);
    } else if (is_number(token)) {
      value = Value::number(token);
    } else if (token == "true" || token == "false") {
      value = Value::boolean(token[0] == 't');
    } else if (token == "null") {
      value = Value();
    } else {
      refuse(is_digit(token[0]) || token[0] == '-' ? "a malformed number" : "expected a value", token.data());
      return nullptr;
    }
    return token.data() + token.size();
  }

  [[gnu::noinline]] const char* walk_object(ondemand::value source, const char* start, int depth, bool reachable,
                                            Value& value) {
    ondemand::object object;
    if (const auto code = source.get_object().get(object)) return refused(code);
    const std::size_t first = members_used_;
    const char* after = start + 1;
    std::uint64_t hashes_seen = 0;
    std::uint64_t hashes_repeated = 0;
    for (auto result : object) {
      ondemand::field field;
      if (const auto code = std::move(result).get(field)) return refused(code);
      // Filled in place: copying what was just written, field by field, stalls the processor.
      if (members_used_ == members_.size()) members_.resize(members_used_ * 2 + 16);
      const std::size_t place = members_used_++;
      if (!read_key(field, members_[place].key)) return nullptr;
      const std::uint64_t bit = 1ULL << (members_[place].key.hash() >> 26U);
      hashes_repeated |= hashes_seen & bit;
      hashes_seen |= bit;
      after = walk(field.value(), depth, reachable, [&]() -> Value& { return members_[place].value; });
      if (after == nullptr) return nullptr;
    }
    after = skip_space(after) + 1;

    std::span<Member> members(members_.data() + first, members_used_ - first);
    members_used_ = first;
    if (hashes_repeated != 0 && may_repeat_a_key(members)) {
      const std::size_t left = merge_repeated_keys(members);
      repeats_keys_ |= left != members.size();
      members = members.first(left);
    }
    if (reachable) value = Value::object(keep<Member>(members), text_between(start, after));
    return after;
  }

  [[gnu::noinline]] const char* walk_array(ondemand::value source, const char* start, int depth, bool reachable,
                                           Value& value) {
    ondemand::array array;
    if (const auto code = source.get_array().get(array)) return refused(code);
    const bool opens = reachable && depth <= open_depth_;
    const std::size_t first = elements_.size();
    const char* after = start + 1;
    for (auto result : array) {
      ondemand::value item;
      if (const auto code = std::move(result).get(item)) return refused(code);
      Value element;
      after = walk(item, depth, opens, [&]() -> Value& { return element; });
      if (after == nullptr) return nullptr;
      if (opens) elements_.push_back(element);
    }
    after = skip_space(after) + 1;

    if (opens) {
      value = Value::array(keep<Value>(std::span(elements_).subspan(first)), text_between(start, after));
      elements_.resize(first);
    } else {
      value = Value::unopened_array({start, after});
    }
    return after;
  }

  [[gnu::always_inline]] bool read_key(ondemand::field& field, Key& key) {
    const char* const start = field.key().raw();
    const char* closing_quote = field.value().raw_json_token().data() - 2;
    while (*closing_quote != '"') --closing_quote;
    std::string_view name(start, closing_quote);
    if (!has_escapes_ || !name.contains('\\')) [[likely]] {
      key = Key::plain(name);
      return true;
    }
    if (field.unescaped_key().get(name) != simdjson::SUCCESS) return refuse("a key has a bad escape", start - 1);
    key = Key(arena_->copy(name));
    return true;
  }

  /// False proves that all keys differ.
  bool may_repeat_a_key(std::span<const Member> members) {
    const std::size_t slots = std::bit_ceil(members.size() * 4);
    if (slots > (1U << 20U)) return true;
    hash_slots_.assign(slots, 0);
    for (const Member& member : members) {
      const std::uint32_t hash = member.key.hash() | 1U;
      std::size_t slot = (std::uint64_t{hash} * slots) >> 32U;
      for (int probes = 0; hash_slots_[slot] != 0; slot = (slot + 1) & (slots - 1)) {
        if (hash_slots_[slot] == hash || ++probes == 32) return true;
      }
      hash_slots_[slot] = hash;
    }
    return false;
  }

  template <class Part>
  std::span<const Part> keep(std::span<const Part> parts) {
    Part* const kept = arena_->allocate<Part>(parts.size());
    std::uninitialized_copy(parts.begin(), parts.end(), kept);
    return {kept, parts.size()};
  }

  std::string_view text_between(const char* start, const char* after) const {
    return keeps_text_ ? std::string_view(start, after) : std::string_view();
  }

  std::size_t offset_of(const char* at) const { return at - text_.data(); }

  [[gnu::cold]] bool refuse(std::string_view what, const char* at) {
    error_ = {.what = what, .offset = offset_of(std::min(at, end()))};
    return false;
  }

  [[gnu::cold]] bool refuse(simdjson::error_code code) {
    const char* at = nullptr;
    if (code == simdjson::INCOMPLETE_ARRAY_OR_OBJECT || document_.current_location().get(at) != simdjson::SUCCESS) {
      return refuse(ends_early, end());
    }
    return refuse("a comma, colon, quote or bracket is missing or out of place", at);
  }

  [[gnu::cold]] const char* refused(simdjson::error_code code) {
    refuse(code);
    return nullptr;
  }

  /// Tells a record that was cut short from a whole one with something after it.
  [[gnu::cold]] bool refuse_unclosed() {
    int depth = 0;
    bool in_string = false;
    for (const char* at = text_.data(); at < end(); ++at) {
      if (*at == '"') in_string = !in_string;
      if (in_string) {
        at += *at == '\\' ? 1 : 0;
      } else if (*at == '{' || *at == '[') {
        ++depth;
      } else if ((*at == '}' || *at == ']') && --depth == 0) {
        return at + 1 == end() ? refuse("the last bracket does not match the first", at)
                               : refuse("text follows the value", skip_space(at + 1));
      }
    }
    return refuse(ends_early, end());
  }

  /// For what simdjson finds in its first pass, which gives no position.
  [[gnu::cold]] bool refuse_text(simdjson::error_code code) {
    if (code == simdjson::MEMALLOC) throw std::bad_alloc();
    if (const std::size_t valid = valid_utf8_prefix(text_); valid != text_.size()) {
      error_ = {ParseError::Kind::not_utf8, "not UTF-8 text", valid};
      return false;
    }
    if (code == simdjson::UNCLOSED_STRING) return refuse("a string never closes", end());
    error_ = {.what = code == simdjson::EMPTY ? "there is no value" : "a string holds a raw control character"};
    return false;
  }

  static constexpr std::string_view ends_early = "the text ends inside a value";

  const int max_depth_;
  ondemand::parser reader_;
  ondemand::document document_;
  ParseError error_;

  std::string_view text_;
  Arena* arena_ = nullptr;
  int open_depth_ = 0;
  bool has_escapes_ = false;
  bool keeps_text_ = true;
  bool repeats_keys_ = false;

  // The parts of the containers that are open, innermost last.
  std::vector<Member> members_;
  std::size_t members_used_ = 0;
  std::vector<Value> elements_;

  std::vector<std::uint32_t> hash_slots_;
  Buffer quoted_;
};

Parser::Parser(int max_depth) : walker_(std::make_unique<Walker>(max_depth)) {}
Parser::Parser(Parser&& other) noexcept = default;
Parser::~Parser() = default;

std::expected<Value, ParseError> Parser::parse(std::string_view text, Arena& arena) {
  if (Value value; walker_->parse(text, arena, 0, value)) return value;
  ParseError error = walker_->error();
  if (error.offset) *error.offset += trim(text).data() - text.data();
  return std::unexpected(error);
}

std::span<const Value> Parser::elements(const Value& array, Arena& arena) {
  Value opened = array;
  if (!array.is_opened() && !walker_->parse(array.text(), arena, 1, opened)) {
    throw std::logic_error("an array that was parsed once did not parse again");
  }
  return opened.opened_elements();
}

std::string_view Parser::text_of(const Value& value, Arena& arena) {
  return value.has_text() ? decode(value, arena) : arena.copy(to_string(value));
}

std::string_view Parser::unescape(std::string_view contents, Arena& arena) {
  return walker_->unescape(contents, arena);
}

}  // namespace bycatch::json
