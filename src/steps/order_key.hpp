#pragma once

#include "steps/rule.hpp"

namespace bycatch::steps {

/// Replaces each record with its key for `order`.
Step order_key(const Rule& key, const Limits& limits);
/// Fails the records that have no key, and passes the others.
Step order_key_check(const Rule& key, const Limits& limits);

}  // namespace bycatch::steps
