#pragma once

#include <bycatch/membership.hpp>

namespace bycatch::postgres {

/// Shares out the seats of a queue among the copies of a pipeline. A seat is leased by a session lock, so it is free as
/// soon as its copy's connection ends. Each copy reads into one. It adopts any free seat that has retries waiting, and
/// seat 0, which leads. As with any assignment, the store's check of each write is what makes this safe.
std::shared_ptr<Membership> make_seats(const std::string& pipeline_name, std::string queue,
                                       std::function<void(std::string)> take_seat);

}  // namespace bycatch::postgres
