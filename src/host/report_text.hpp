#pragma once

// A report on its way from a child to its supervisor. Both are one program, and it is never stored.

#include "engine/report.hpp"

namespace bycatch::host {

/// It holds no NUL.
std::string encode_report(Report report);
Report decode_report(const std::string& text);

}  // namespace bycatch::host
