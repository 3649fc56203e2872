#pragma once

#include "observe/lookout.hpp"

namespace bycatch::observe {

/// Brings the book up to date, and puts in its outbox what each channel has not heard: a new incident, one that has
/// become more severe or is no longer critical, or the end of one that it was told of. Returns whether anything but the
/// details changed.
///
/// A new incident is held back for `hold`, so that rules that fire one after another make one message.
bool update_incidents(AlertBook& book, const Findings& findings, const std::vector<Channel>& channels, Time now,
                      Duration hold);

}  // namespace bycatch::observe
