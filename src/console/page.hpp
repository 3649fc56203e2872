#pragma once

#include <string>

namespace bycatch::console {

/// The files of `page/` as one document. Its style and its script carry the nonce.
std::string page_with(const std::string& nonce);

}  // namespace bycatch::console
