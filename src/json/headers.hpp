#pragma once

#include <bycatch/record.hpp>

namespace bycatch::json {

/// `[{"name": ..., "value": ...}]`, with `value_base64` for a value that is not text.
std::string headers_json(const std::vector<Header>& headers);
/// Throws if the text is not of that form.
std::vector<Header> decode_headers(std::string_view text);

}  // namespace bycatch::json
