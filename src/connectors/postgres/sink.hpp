#pragma once

#include "connectors/postgres/options.hpp"

#include <bycatch/sink.hpp>

namespace bycatch::pgsink {

/// Writes JSON objects as rows, in one transaction for each epoch. It connects when it is first used.
std::shared_ptr<Sink> make_sink(Options options);

}  // namespace bycatch::pgsink
