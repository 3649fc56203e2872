#include "runner/causes.hpp"

#include "core/hash.hpp"
#include "core/text.hpp"

namespace bycatch {
namespace {

constexpr std::size_t max_pattern_bytes = 1000;

bool is_in_word(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '@' || (c & 0x80) != 0; }

void append_masked(std::string_view message, std::string& out) {
  message = message.substr(0, max_pattern_bytes);
  std::size_t copied = 0;
  for (std::size_t at = 0; at < message.size();) {
    const char first = message[at];
    std::size_t end = at + 1;
    bool is_value = false;
    if (first == '"' || first == '\'' || first == '`') {
      while (end < message.size() && message[end] != first) end += message[end] == '\\' ? 2 : 1;
      end = std::min(end + 1, message.size());
      is_value = true;
    } else if (is_in_word(first) || first == '-') {
      // Punctuation inside a word belongs to it: `don't`, `1.5`, `a@b.example`, `2024-01-31`.
      const auto joins = [&] {
        return std::string_view("'.-:/").contains(message[end]) && end + 1 < message.size() &&
               is_in_word(message[end + 1]);
      };
      is_value = is_digit(first);
      for (; end < message.size() && (is_in_word(message[end]) || joins()); ++end) {
        is_value |= is_digit(message[end]) || message[end] == '@';
      }
    }
    if (is_value) {
      out.append(message, copied, at - copied) += '?';
      copied = end;
    }
    at = end;
  }
  out.append(message, copied);
}

}  // namespace

std::string mask_values(std::string_view message) {
  std::string masked;
  append_masked(message, masked);
  return masked;
}

const std::shared_ptr<const detail::Cause>& Causes::find(std::string_view step, const Error& error) {
  key_.assign(step) += '\0';
  key_.append(error.type) += '\0';
  const std::size_t pattern_start = key_.size();
  if (error.pattern.empty()) {
    append_masked(error.message, key_);
  } else {
    key_.append(error.pattern, 0, max_pattern_bytes);
  }
  const std::size_t group_end = key_.size();
  key_ += static_cast<char>(error.category);
  key_.append(error.reason) += '\0';
  key_.append(error.trace);
  if (const auto known = known_.find(key_); known != known_.end()) return known->second;

  // Messages that masking does not tame would otherwise grow this without end.
  if (known_.size() >= 1000) known_.clear();
  const std::string_view grouped(key_.data(), group_end);
  // Where the message is nothing but a value, as that of a KeyError is, the type tells more.
  const std::string_view pattern = grouped.substr(pattern_start);
  const char* const usual_reason = error.category == Category::validation ? "invalid" : "failed";
  return known_[key_] = std::make_shared<const detail::Cause>(detail::Cause{
             .step = std::string(step),
             .category = error.category,
             .reason = error.reason.empty() ? usual_reason : to_text(error.reason),
             .type = to_text(error.type),
             .pattern = to_text(pattern == "?" ? error.type + ": ?" : pattern),
             .trace = to_text(error.trace),
             .group = hex_of(hash_of(grouped)).substr(0, 12),
         });
}

}  // namespace bycatch
