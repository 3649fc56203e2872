#include "cel/parser.hpp"

#include "cel/limits.hpp"
#include "cel/numbers.hpp"
#include "core/text.hpp"

#include <algorithm>

namespace bycatch::cel {
namespace {

using Form = Syntax::Form;
using Type = Token::Type;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

/// 0 for what is no binary operator.
int precedence_of(const Token& token) {
  if (token.type != Type::symbol) return 0;
  if (token.text == "||") return 1;
  if (token.text == "&&") return 2;
  if (is_one_of(token.text, {"==", "!=", "<", "<=", ">", ">=", "in"})) return 3;
  if (is_one_of(token.text, {"+", "-"})) return 4;
  return is_one_of(token.text, {"*", "/", "%"}) ? 5 : 0;
}

[[noreturn]] void reject_nesting(Place place) {
  reject(place, "the expression nests or chains more than " + std::to_string(max_nesting) + " operations");
}

void adopt(Syntax& parent, Syntax&& part) {
  parent.height = std::max(parent.height, part.height + 1);
  if (parent.height > max_nesting) reject_nesting(parent.place);
  parent.parts.push_back(std::move(part));
}

/// Makes `tree` the first part of a new tree, in its place. Kept out of line to keep the recursion's frames small.
[[gnu::noinline]] void wrap(Syntax& tree, Form form, const Token& token) {
  Syntax parent{form, token.place, token.text};
  adopt(parent, std::move(tree));
  tree = std::move(parent);
}

Value number_of(const Token& token, bool is_negative) {
  if (token.type == Type::real) {
    if (const auto real = parse_real(token.text)) return Value::real(is_negative ? -*real : *real);
  } else {
    const bool is_hex = token.text.starts_with("0x");
    if (const auto size = parse_integer<std::uint64_t>(token.text.substr(is_hex ? 2 : 0), is_hex ? 16 : 10)) {
      if (token.type == Type::uint64) return Value::uint64(*size);
      const auto number = narrow(is_negative ? -Wide{*size} : Wide{*size});
      if (number && number->is(Kind::int64)) return *number;
    }
  }
  reject(token.place, "this number is out of range");
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), tokens_(tokenize(text)) {}

  Syntax whole() {
    Syntax tree = expression();
    if (peek().type != Type::end) expected("an operator or the end of the expression");
    return tree;
  }

 private:
  const Token& peek(std::size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  const Token& next() { return tokens_[at_++]; }
  bool sees(std::string_view symbol) const { return peek().type == Type::symbol && peek().text == symbol; }
  bool take(std::string_view symbol) { return sees(symbol) ? (++at_, true) : false; }
  void require(std::string_view symbol) {
    if (!take(symbol)) expected("'" + std::string(symbol) + "'");
  }
  /// The sign belongs to the literal, or the lowest int could not be written.
  bool sees_negative_number() const { return sees("-") && (peek(1).type == Type::int64 || peek(1).type == Type::real); }

  [[noreturn]] void expected(std::string_view what) const {
    const Token& token = peek();
    const std::string word = shorten(printable(text_.substr(token.place.offset, token.place.length)), 30);
    const std::string found = token.type == Type::end ? "the end of the expression" : "'" + word + "'";
    std::string suggestion;
    if (to_lower(word) == "and") suggestion = "&&";
    if (to_lower(word) == "or") suggestion = "||";
    reject(token.place, "expected " + std::string(what) + ", found " + found, suggestion);
  }

  Syntax expression() {
    if (++depth_ > max_nesting) reject_nesting(peek().place);
    Syntax tree = binary(1);
    if (sees("?")) {
      wrap(tree, Form::operation, next());
      adopt(tree, binary(1));
      require(":");
      adopt(tree, expression());
    }
    --depth_;
    return tree;
  }

  Syntax binary(int lowest) {
    Syntax tree = unary();
    for (int level = 0; (level = precedence_of(peek())) >= lowest;) {
      const Token& symbol = next();
      // A run of `&&` or `||` is one flat node, so it may be of any length.
      const bool continues = level <= 2 && tree.form == Form::operation && tree.text == symbol.text;
      if (!continues) wrap(tree, Form::operation, symbol);
      ++depth_;
      adopt(tree, binary(level + 1));
      --depth_;
    }
    return tree;
  }

  Syntax unary() {
    const std::size_t first = at_;
    while ((sees("!") || sees("-")) && !sees_negative_number()) ++at_;
    std::size_t last = at_;
    Syntax tree = primary();
    suffixes(tree);
    while (last-- > first) wrap(tree, Form::operation, tokens_[last]);
    return tree;
  }

  void suffixes(Syntax& tree) {
    while (sees("[") || sees(".")) {
      const Token& symbol = next();
      const bool is_optional = take("?");
      if (symbol.text == "[") {
        wrap(tree, Form::index, symbol);
        adopt(tree, expression());
        require("]");
      } else {
        const bool is_plain = peek().type == Type::name && !is_one_of(peek().text, {"true", "false", "null"});
        if (!is_plain && peek().type != Type::quoted_name) expected("a field's name");
        wrap(tree, Form::select, next());
        if (is_plain && !is_optional && take("(")) {
          tree.form = Form::method;
          arguments(tree);
        }
      }
      tree.is_optional = is_optional;
    }
  }

  void arguments(Syntax& call) {
    if (take(")")) return;
    do {
      adopt(call, expression());
    } while (take(","));
    require(")");
  }

  void items(Syntax& container, std::string_view closer) {
    while (!sees(closer)) {
      const bool is_optional = take("?");
      adopt(container, expression());
      if (container.form == Form::map) {
        require(":");
        adopt(container, expression());
      }
      container.parts.back().is_optional_item = is_optional;
      if (!take(",")) break;
    }
    require(closer);
  }

  Syntax primary() {
    Syntax tree{.place = peek().place};
    if (take("(")) {
      tree = expression();
      require(")");
    } else if (take("[")) {
      tree.form = Form::list;
      items(tree, "]");
    } else if (take("{")) {
      tree.form = Form::map;
      items(tree, "}");
    } else {
      leaf(tree);
      if (tree.form == Form::name && take("(")) {
        tree.form = Form::call;
        arguments(tree);
      }
    }
    return tree;
  }

  [[gnu::noinline]] void leaf(Syntax& tree) {
    const bool is_negative = sees_negative_number() && take("-");
    const bool is_rooted = peek(1).type == Type::name && take(".");
    const Token& token = peek();
    tree.place = token.place;
    switch (token.type) {
      case Type::int64:
      case Type::uint64:
      case Type::real: tree.scalar = number_of(token, is_negative); break;
      case Type::string:
      case Type::bytes:
        tree.form = token.type == Type::string ? Form::string : Form::bytes;
        tree.text = token.text;
        break;
      case Type::name:
        if (is_one_of(token.text, {"as", "break", "const", "continue", "else", "for", "function", "if", "import", "let",
                                   "loop", "namespace", "package", "return", "var", "void", "while"})) {
          reject(token.place, "'" + token.text + "' is a reserved word");
        }
        if (is_rooted || !is_one_of(token.text, {"true", "false", "null"})) {
          tree.form = Form::name;
          tree.text = (is_rooted ? "." : "") + token.text;
        } else if (token.text != "null") {
          tree.scalar = Value::boolean(token.text == "true");
        }
        break;
      default: expected("a value");
    }
    ++at_;
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Syntax parse(std::string_view expression) { return Parser(expression).whole(); }

}  // namespace bycatch::cel
