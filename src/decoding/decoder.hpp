#pragma once

#include "formats/format.hpp"

#include <bycatch/step.hpp>

namespace bycatch::decoding {

/// The step from a `Record` to a `json::Value`. A CSV row or a JSON element is known by its stream's context.
Step make_decoder(const formats::Format& format, const Limits& limits);

}  // namespace bycatch::decoding
