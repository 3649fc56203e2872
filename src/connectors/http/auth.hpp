#pragma once

#include "connectors/http/service.hpp"
#include "options/component.hpp"

namespace bycatch::http {

Option auth_option();
/// Returns the header line, for credentials that never change. OAuth 2 and all secrets go into `service`.
std::optional<std::string> read_auth(const Setting& auth, Workshop& workshop, Service& service);

}  // namespace bycatch::http
