#pragma once

#include "connectors/http/message.hpp"
#include "observe/settings.hpp"

namespace bycatch::observe {

/// The request that tells a channel of a notice.
http::Request request_for(const Notice& notice, const Channel& channel, const std::string& pipeline_name);

}  // namespace bycatch::observe
