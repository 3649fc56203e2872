#pragma once

#include "options/component.hpp"

namespace bycatch::pgsink {

SinkComponent sink_component();

}  // namespace bycatch::pgsink
