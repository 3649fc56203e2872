#pragma once

#include "json/parser.hpp"

#include <bycatch/step.hpp>

namespace bycatch::steps {

/// The first step of a pipeline of JSON records: from a `Record` to a `json::Value`.
Step decode_json(const Limits& limits);

Error error_of(const json::ParseError& error, const Limits& limits);

}  // namespace bycatch::steps
