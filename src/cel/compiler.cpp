#include "cel/compiler.hpp"

#include "cel/access.hpp"
#include "cel/containers.hpp"
#include "cel/functions.hpp"
#include "cel/macros.hpp"
#include "cel/operators.hpp"
#include "cel/patterns.hpp"
#include "core/text.hpp"

#include <algorithm>

namespace bycatch::cel {
namespace {

using Form = Syntax::Form;

/// For all of a program's constants together. What does not fit is left to run time.
constexpr Limits folding_limits{.steps = 1'000'000, .bytes = 4 << 20};

/// `a.b.c`, if the tree is only a name and plain fields; otherwise empty.
std::string dotted_name(const Syntax& tree) {
  if (tree.form == Form::name) return tree.text;
  if (tree.form != Form::select || tree.is_optional || tree.text.contains('.')) return {};
  std::string name = dotted_name(tree.parts[0]);
  if (!name.empty()) name += '.' + tree.text;
  return name;
}

/// A leading dot only says that a name is not a local's.
std::string_view unrooted(std::string_view name) { return name.substr(name.starts_with('.') ? 1 : 0); }

std::optional<Value> find_type(std::string_view name) {
  for (auto kind = Kind::null; kind != Kind::error; kind = static_cast<Kind>(std::to_underlying(kind) + 1)) {
    if (name_of(kind) == name) return Value::type(name_of(kind));
  }
  return std::nullopt;
}

std::vector<std::string> callable_names(bool is_method) {
  std::vector<std::string> names;
  for (const Function& function : functions()) {
    if (function.allows(is_method)) names.emplace_back(function.name);
  }
  if (is_method) {
    for (const Macro& macro : macros()) names.emplace_back(macro.name);
  } else {
    names.insert(names.end(), {"has", "cel.bind"});
  }
  return names;
}

bool is_callable(std::string_view name, bool is_method) {
  return std::ranges::count(callable_names(is_method), name) > 0;
}

class Compiler {
 public:
  Compiler(Code& code, const CompileOptions& options) : code_(code), options_(options), folding_(parser_) {
    folding_.begin(code.constants, folding_limits);
  }

  const Node* compile(const Syntax& tree) {
    switch (tree.form) {
      case Form::scalar: return constant(tree.scalar);
      case Form::string: return constant(Value::string(code_.constants.copy(tree.text)));
      case Form::bytes: return constant(Value::bytes(code_.constants.copy(tree.text)));
      case Form::name:
      case Form::select: return reference(tree);
      case Form::index: return fold(add(tree.is_optional ? actions::index_optional : actions::index, tree.parts));
      case Form::call: return call(tree, unrooted(tree.text), tree.parts, false);
      case Form::method: return method(tree);
      case Form::list: return literal(actions::list, tree.parts);
      case Form::map: return literal(actions::map, tree.parts);
      case Form::operation: break;
    }
    Node& node = add(find_operator(tree.text, tree.parts.size()), tree.parts);
    node.name = tree.text;
    return fold(node);
  }

 private:
  Node& add(Action action, std::span<const Syntax> parts = {}) {
    Node& node = code_.nodes.emplace_back();
    node.action = action;
    for (const Syntax& part : parts) attach(node, compile(part));
    return node;
  }

  static void attach(Node& node, const Node* part) {
    node.parts.push_back(part);
    node.weight += part->weight;
  }

  const Node* constant(const Value& value) {
    Node& node = add(actions::constant);
    node.constant = value;
    node.is_constant = true;
    return &node;
  }

  const Node* fold(const Node& node) {
    if (!std::ranges::all_of(node.parts, &Node::is_constant) || folding_.is_exhausted()) return &node;
    Value value = node.evaluate(folding_);
    if (value.is(Kind::list) && value.index() == nullptr) value = index_list(folding_, value);
    // An error stays one of run time: it may lie on a branch that is never taken.
    return value.is_error() || folding_.is_exhausted() ? &node : constant(value);
  }

  const Node* unknown(Place place, const std::string& message, const std::optional<std::string>& suggestion = {}) {
    if (!options_.defer_unknown_names) reject(place, message, suggestion.value_or(""));
    Node& node = add([](const Node& self, Context& context) { return context.fail(errors::unknown_name, self.name); });
    node.name = suggestion ? message + "; did you mean '" + *suggestion + "'?" : message;
    return &node;
  }

  const Node* literal(Action action, std::span<const Syntax> parts) {
    Node& node = add(action, parts);
    for (const Syntax& part : parts) node.is_optional_item.push_back(part.is_optional_item);
    return fold(node);
  }

  /// A local hides all names that start with it; otherwise the longest name that is known wins.
  [[gnu::noinline]] const Node* resolve(const Syntax& tree) {
    const std::string dotted = dotted_name(tree);
    if (dotted.empty()) return nullptr;
    const auto local = std::find(locals_.rbegin(), locals_.rend(), dotted.substr(0, dotted.find('.')));
    if (local != locals_.rend()) {
      if (tree.form != Form::name) return nullptr;
      Node& node = add(actions::local);
      node.slot = static_cast<std::size_t>(locals_.rend() - local - 1);
      node.name = dotted;
      return &node;
    }
    const std::string_view name = unrooted(dotted);
    if (const auto variable = std::ranges::find(options_.variables, name); variable != options_.variables.end()) {
      Node& node = add(actions::variable);
      node.slot = static_cast<std::size_t>(variable - options_.variables.begin());
      node.name = name;
      if (std::ranges::count(code_.used_variables, name) == 0) code_.used_variables.emplace_back(name);
      return &node;
    }
    if (const auto type = find_type(name)) return constant(*type);
    if (tree.form != Form::name) return nullptr;
    std::vector<std::string> known = options_.variables;
    known.append_range(locals_);
    known.insert(known.end(), {"true", "false", "null"});
    return unknown(tree.place, "unknown variable '" + dotted + "'", nearest(name, known));
  }

  const Node* reference(const Syntax& tree) {
    if (const Node* named = resolve(tree)) return named;
    Node& node = field(tree.is_optional ? actions::select_optional : actions::select, tree);
    const Node& target = *node.parts[0];
    if (!tree.is_optional && (target.action == actions::variable || target.action == actions::select_path)) {
      node.action = actions::select_path;
      node.slot = target.slot;
      node.path = target.path;
      node.path.emplace_back(node.constant.text());
    }
    return fold(node);
  }

  Node& field(Action action, const Syntax& select) {
    Node& node = add(action, select.parts);
    node.constant = Value::string(code_.constants.copy(select.text));
    const std::string target = dotted_name(select.parts[0]);
    node.name = target.empty() ? "the field '" + select.text + "'" : shorten(target, 200) + '.' + select.text;
    return node;
  }

  const Node* method(const Syntax& tree) {
    const std::span<const Syntax> arguments = std::span(tree.parts).subspan(1);
    const std::string space(unrooted(dotted_name(tree.parts[0])));
    const std::string qualified = space + '.' + tree.text;
    if (qualified == "cel.bind") return binding(tree, arguments);
    const bool is_namespace = std::ranges::any_of(
        functions(), [prefix = space + '.'](const Function& function) { return function.name.starts_with(prefix); });
    if (is_namespace) {
      const bool is_hidden = std::ranges::count(locals_, space) + std::ranges::count(options_.variables, space) > 0;
      if (!is_hidden || is_callable(qualified, false)) return call(tree, qualified, arguments, false);
    }
    for (const Macro& macro : macros()) {
      if (macro.name != tree.text || macro.local_count + macro.body_count != arguments.size()) continue;
      return scope(macro.action, tree, tree.parts[0], arguments.first(macro.local_count),
                   arguments.last(macro.body_count));
    }
    return call(tree, tree.text, tree.parts, true);
  }

  const Node* binding(const Syntax& tree, std::span<const Syntax> arguments) {
    if (arguments.size() != 3) reject(tree.place, "cel.bind takes a name, a value and an expression");
    return scope(bind_local, tree, arguments[1], arguments.first(1), arguments.last(1));
  }

  /// A node whose bodies see new locals, which its target does not.
  const Node* scope(Action action, const Syntax& tree, const Syntax& target, std::span<const Syntax> names,
                    std::span<const Syntax> bodies) {
    Node& node = add(action, {&target, 1});
    node.name = tree.text;
    node.slot = locals_.size();
    node.has_two_locals = names.size() == 2;
    for (const Syntax& name : names) {
      if (name.form != Form::name || name.text.starts_with('.')) reject(name.place, "expected a new variable's name");
      if (locals_.size() > node.slot && locals_.back() == name.text) reject(name.place, "the two names must differ");
      locals_.push_back(name.text);
    }
    code_.local_count = std::max(code_.local_count, locals_.size());
    for (const Syntax& body : bodies) attach(node, compile(body));
    locals_.resize(node.slot);
    return &node;
  }

  const Node* call(const Syntax& tree, std::string_view name, std::span<const Syntax> arguments, bool is_method) {
    if (name == "has" && !is_method) {
      if (arguments.size() != 1 || arguments[0].form != Form::select || arguments[0].is_optional) {
        reject(tree.place, "has() takes a field, as in has(record.name)");
      }
      return fold(field(actions::has, arguments[0]));
    }
    const bool packs_arguments = (name == "math.greatest" || name == "math.least") && arguments.size() > 1;
    const Function* const function = find_function(name, is_method, packs_arguments ? 1 : arguments.size());
    if (function == nullptr) return no_function(tree, std::string(name), is_method);
    Node& node = add(call_function, packs_arguments ? std::span<const Syntax>() : arguments);
    if (packs_arguments) attach(node, literal(actions::list, arguments));
    node.function = function;
    if (name == "matches") precompile_pattern(node, arguments[1].place);
    return fold(node);
  }

  [[gnu::noinline]] const Node* no_function(const Syntax& tree, const std::string& name, bool is_method) {
    if (is_callable(name, is_method)) return unknown(tree.place, "wrong number of arguments for '" + name + "'");
    if (is_callable(name, !is_method)) {
      return unknown(tree.place, "'" + name + "' is called as " + (is_method ? name + "(x)" : "x." + name + "(...)"));
    }
    auto suggestion = nearest(name, callable_names(is_method));
    if (is_callable("math." + name, false)) suggestion = "math." + name;
    return unknown(tree.place, "unknown function '" + name + "'", suggestion);
  }

  [[gnu::noinline]] void precompile_pattern(Node& node, Place place) {
    // A short pattern can compile to megabytes, so only so many are kept.
    constexpr int most_patterns = 256;
    const Node& text = *node.parts[1];
    if (!text.is_constant || !text.constant.is(Kind::string) || ++pattern_count_ > most_patterns) return;
    if (auto pattern = compile_pattern(text.constant.text())) {
      node.pattern = *std::move(pattern);
      node.action = match_constant_pattern;
    } else if (!options_.defer_unknown_names) {
      reject(place, "invalid regular expression: " + pattern.error());
    }
  }

  Code& code_;
  const CompileOptions& options_;
  json::Parser parser_;
  Context folding_;
  std::vector<std::string> locals_;
  int pattern_count_ = 0;
};

}  // namespace

std::shared_ptr<const Code> generate(const Syntax& tree, const CompileOptions& options) {
  auto code = std::make_shared<Code>();
  code->variable_count = options.variables.size();
  code->root = Compiler(*code, options).compile(tree);
  return code;
}

}  // namespace bycatch::cel
