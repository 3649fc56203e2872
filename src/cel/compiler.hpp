#pragma once

#include "cel/node.hpp"
#include "cel/parser.hpp"
#include "cel/program.hpp"

#include <memory>

namespace bycatch::cel {

/// Resolves names, expands macros and folds constants. Throws `CompileError`.
std::shared_ptr<const Code> generate(const Syntax& tree, const CompileOptions& options);

}  // namespace bycatch::cel
