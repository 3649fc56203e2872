#include "core/secrets.hpp"

#include "core/text.hpp"

#include <algorithm>
#include <charconv>

namespace bycatch {
namespace {

constexpr std::size_t shortest_secret = 4;
constexpr std::size_t passing_secrets_kept = 32;

bool starts_with_hex(std::string_view text, std::string_view prefix, char wanted) {
  if (!text.starts_with(prefix) || text.size() < prefix.size() + 2) return false;
  unsigned char byte = 0;
  const char* const digits = text.data() + prefix.size();
  return std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2 && static_cast<char>(byte) == wanted;
}

/// How many bytes at the start of the text spell this one, or 0.
std::size_t escaped_length(std::string_view text, char wanted) {
  if (starts_with_hex(text, "%", wanted)) return 3;
  if (starts_with_hex(text, "\\u00", wanted)) return 6;
  if (text.size() > 1 && text[0] == '\\' && text[1] == wanted) return 2;
  return text.starts_with(wanted) || (wanted == ' ' && text.starts_with('+')) ? 1 : 0;
}

/// How many bytes at the start of the text spell the secret, or 0.
std::size_t match_length(std::string_view text, std::string_view secret) {
  if (text.starts_with(secret)) return secret.size();
  std::size_t length = 0;
  for (const char wanted : secret) {
    const std::size_t step = escaped_length(text.substr(length), wanted);
    if (step == 0) return 0;
    length += step;
  }
  return length;
}

}  // namespace

void Secrets::add(std::string_view secret) {
  const std::scoped_lock lock(mutex_);
  if (secret.size() >= shortest_secret) lasting_.emplace_back(secret);
}

void Secrets::add_passing(std::string_view secret) {
  const std::scoped_lock lock(mutex_);
  if (secret.size() >= shortest_secret) passing_.emplace_back(secret);
  if (passing_.size() > passing_secrets_kept) passing_.pop_front();
}

std::string Secrets::mask(std::string_view text, std::size_t max_bytes) const {
  const std::scoped_lock lock(mutex_);
  std::string masked;
  std::size_t hidden_until = 0;
  // The text is searched before it is cut, or the start of a secret would show.
  for (std::size_t at = 0; at < text.size() && masked.size() <= max_bytes; ++at) {
    std::size_t length = 0;
    const auto look_for = [&](const std::string& secret) {
      length = std::max(length, match_length(text.substr(at), secret));
    };
    std::ranges::for_each(lasting_, look_for);
    std::ranges::for_each(passing_, look_for);
    if (at >= hidden_until) masked += length > 0 ? "***" : text.substr(at, 1);
    hidden_until = std::max(hidden_until, at + length);
  }
  return shorten(masked, max_bytes);
}

}  // namespace bycatch
