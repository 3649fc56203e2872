#pragma once

// PostgreSQL's text is UTF-8 with no NUL. Other bytes are stored after the noncharacter U+FFFF, with `\xNN` for each
// that is not text and for each backslash. That can be read by people, and turned back exactly.

#include <string>
#include <string_view>

namespace bycatch::postgres {

std::string encode_text(std::string_view bytes);
bool is_encoded(std::string_view text);
/// Of a text that `is_encoded`.
std::string decode_text(std::string_view text);

/// Of the form in which the server sends a `bytea`.
std::string decode_bytea(std::string_view text);

}  // namespace bycatch::postgres
