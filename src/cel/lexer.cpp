#include "cel/lexer.hpp"

#include "cel/numbers.hpp"
#include "cel/program.hpp"
#include "core/text.hpp"

namespace bycatch::cel {
namespace {

using Type = Token::Type;

bool is_name_part(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
bool is_hex_digit(char c) { return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'f'); }
bool is_quote(char c) { return c == '"' || c == '\''; }

void append_utf8(std::uint32_t code_point, std::string& out) {
  if (code_point < 0x80) {
    out += static_cast<char>(code_point);
    return;
  }
  unsigned following = 1U + (code_point >= 0x800 ? 1 : 0) + (code_point >= 0x10000 ? 1 : 0);
  out += static_cast<char>(0xFF80U >> following | code_point >> (6 * following));
  while (following-- > 0) out += static_cast<char>(0x80U | (code_point >> (6 * following) & 0x3FU));
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  Token next() {
    skip_blanks();
    start_ = at_;
    if (at_ == text_.size()) return finish(Type::end);
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    if (is_quote(peek())) return quoted("");
    if (peek() == '`') return quoted_name();
    if (!is_name_part(peek())) return symbol();
    skip_while(is_name_part);
    const std::string prefix = to_lower(taken());
    if (is_quote(peek()) && (prefix == "r" || prefix == "b" || prefix == "br" || prefix == "rb")) return quoted(prefix);
    return finish(taken() == "in" ? Type::symbol : Type::name);
  }

 private:
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  std::string_view taken() const { return text_.substr(start_, at_ - start_); }
  Place since(std::size_t start) const { return {start, at_ - start}; }
  Token finish(Type type) const { return {type, std::string(taken()), since(start_)}; }

  bool take(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }
  void skip_while(bool (*test)(char)) {
    while (at_ < text_.size() && test(text_[at_])) ++at_;
  }
  void skip_blanks() {
    for (;;) {
      skip_while([](char c) { return is_space(c) || c == '\f'; });
      if (!take("//")) return;
      skip_while([](char c) { return c != '\n'; });
    }
  }

  Token symbol() {
    for (const char* pair : {"==", "!=", "<=", ">=", "&&", "||"}) {
      if (take(pair)) return finish(Type::symbol);
    }
    const char c = text_[at_++];
    if (std::string_view("()[]{}.,:?+-*/%!<>").contains(c)) return finish(Type::symbol);
    skip_while(is_utf8_continuation);
    reject(since(start_), "unexpected '" + printable(taken()) + "'",
           std::string(std::string_view("=&|").contains(c) ? 2 : 0, c));
  }

  Token number() {
    Type type = Type::int64;
    if (peek() == '0' && to_lower(peek(1)) == 'x' && is_hex_digit(peek(2))) {
      at_ += 2;
      skip_while(is_hex_digit);
    } else {
      skip_while(is_digit);
      if (peek() == '.' && is_digit(peek(1))) {
        type = Type::real;
        ++at_;
        skip_while(is_digit);
      }
      const std::size_t marker = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
      if (to_lower(peek()) == 'e' && is_digit(peek(marker))) {
        type = Type::real;
        at_ += marker;
        skip_while(is_digit);
      }
    }
    std::string digits = to_lower(taken());
    if (type == Type::int64 && (take("u") || take("U"))) type = Type::uint64;
    return {type, std::move(digits), since(start_)};
  }

  Token quoted_name() {
    ++at_;
    skip_while([](char c) { return c != '`' && c != '\n'; });
    std::string name(taken().substr(1));
    if (!take("`")) reject({start_, 1}, "this backquote is never closed");
    if (name.empty()) reject(since(start_), "expected a field's name between the backquotes");
    return {Type::quoted_name, std::move(name), since(start_)};
  }

  Token quoted(std::string_view prefix) {
    const bool is_bytes = prefix.contains('b');
    const bool is_triple = peek(1) == peek() && peek(2) == peek();
    const std::string_view quote = text_.substr(at_, is_triple ? 3 : 1);
    at_ += quote.size();
    std::string contents;
    while (!take(quote)) {
      if (at_ == text_.size() || (!is_triple && (peek() == '\n' || peek() == '\r'))) {
        reject(since(start_), "this string is never closed");
      }
      if (peek() == '\\' && !prefix.contains('r')) {
        escape(is_bytes, contents);
      } else {
        contents += text_[at_++];
      }
    }
    return {is_bytes ? Type::bytes : Type::string, std::move(contents), since(start_)};
  }

  void escape(bool is_bytes, std::string& out) {
    const std::size_t start = at_++;
    const char letter = peek();
    if (const std::size_t which = std::string_view("abfnrtv\\?\"'`").find(letter); which != std::string_view::npos) {
      out += std::string_view("\a\b\f\n\r\t\v\\?\"'`")[which];
      ++at_;
      return;
    }
    const bool is_octal = letter >= '0' && letter <= '3';
    std::size_t count = is_octal ? 3 : 0;
    if (to_lower(letter) == 'x') count = 2;
    if (to_lower(letter) == 'u' && !is_bytes) count = letter == 'u' ? 4 : 8;
    if (!is_octal && at_ < text_.size()) ++at_;
    const std::string_view digits = text_.substr(at_, count);
    const auto code = parse_integer<std::uint32_t>(digits, is_octal ? 8 : 16);
    if (!code || digits.size() != count) {
      reject(since(start), "invalid escape; write a backslash as \\\\, or use a raw string such as r'\\d+'");
    }
    at_ += count;
    if (*code > 0x10FFFF || (*code >= 0xD800 && *code <= 0xDFFF)) reject(since(start), "this is no Unicode character");
    if (is_bytes) {
      out += static_cast<char>(*code);
    } else {
      append_utf8(*code, out);
    }
  }

  std::string_view text_;
  std::size_t start_ = 0;
  std::size_t at_ = 0;
};

}  // namespace

void reject(Place place, std::string message, std::string suggestion) {
  if (!suggestion.empty()) message += "; did you mean '" + suggestion + "'?";
  throw CompileError{std::move(message), place.offset, place.length, std::move(suggestion)};
}

std::vector<Token> tokenize(std::string_view expression) {
  if (expression.size() > max_expression_bytes) {
    reject({max_expression_bytes, 1}, "the expression is longer than " + with_commas(max_expression_bytes) + " bytes");
  }
  if (!is_utf8(expression)) reject({valid_utf8_prefix(expression), 1}, "the expression is not UTF-8");
  Lexer lexer(expression);
  std::vector<Token> tokens;
  do {
    tokens.push_back(lexer.next());
  } while (tokens.back().type != Type::end);
  return tokens;
}

}  // namespace bycatch::cel
