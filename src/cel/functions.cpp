#include "cel/functions.hpp"

#include "cel/numbers.hpp"

#include <array>

namespace bycatch::cel {
namespace {

constexpr std::size_t most_arguments = 4;

bool fit(char parameter, Value& argument) {
  switch (parameter) {
    case 's': return argument.is(Kind::string);
    case 'b': return argument.is(Kind::bytes);
    case 'i': argument = made_whole(argument); return argument.is(Kind::int64);
    case 'u': argument = made_whole(argument); return is_integer(argument);
    case 'd': return argument.is(Kind::real) || argument.is_json_number();
    case 'n': return argument.is_number();
    case 'l': return argument.is(Kind::list);
    case 't': return argument.is(Kind::timestamp);
    case 'o': return argument.is(Kind::optional);
    default: return !argument.is_error();
  }
}

Value call_with(const Function& function, Context& context, std::span<Value> arguments) {
  const char* parameter = function.parameters.data();
  for (Value& argument : arguments) {
    if (*parameter == '|') ++parameter;
    if (!fit(*parameter++, argument)) return context.mismatch(function.name, arguments);
    // Nearly every function reads all of its text, so that is paid for here.
    if (argument.is(Kind::string) || argument.is(Kind::bytes)) context.scan(argument.text().size());
  }
  return context.is_exhausted() ? context.limit_error() : function.body(context, arguments);
}

}  // namespace

std::span<const Function> functions() {
  static const std::vector<Function> all = [] {
    std::vector<Function> joined;
    for (const auto table :
         {conversion_functions(), core_functions(), math_functions(), string_functions(), time_functions()}) {
      joined.append_range(table);
    }
    return joined;
  }();
  return all;
}

const Function* find_function(std::string_view name, bool is_method, std::size_t argument_count) {
  for (const Function& function : functions()) {
    if (function.name != name || !function.allows(is_method)) continue;
    const std::string_view letters = function.parameters;
    const std::size_t fewest = std::min(letters.find('|'), letters.size());
    const std::size_t most = letters.size() - (letters.contains('|') ? 1 : 0);
    if (argument_count >= fewest && argument_count <= most) return &function;
  }
  return nullptr;
}

Value call_function(const Node& node, Context& context) {
  if (node.parts.size() == 1) {
    Value argument = node.parts[0]->evaluate(context);
    return call_with(*node.function, context, {&argument, 1});
  }
  std::array<Value, most_arguments> arguments;
  for (std::size_t at = 0; at < node.parts.size(); ++at) arguments[at] = node.part(at, context);
  return call_with(*node.function, context, {arguments.data(), node.parts.size()});
}

}  // namespace bycatch::cel
