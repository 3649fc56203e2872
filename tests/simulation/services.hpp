#pragma once

#include "json/value_type.hpp"
#include "simulation/world.hpp"

namespace bycatch::simulation {

/// A broker that forgets what is acknowledged.
std::shared_ptr<Source> make_broker(World& world);
/// A transactional sink whose commit may fail, land with its reply lost, or land after its client is gone.
std::shared_ptr<Sink> make_database(World& world);
/// An at-least-once sink that may be slow, or lose its reply.
std::shared_ptr<Sink> make_api(World& world);

/// Of a record or a part.
std::int64_t id_in(const json::Value& value);
/// A step that hands each item to a function.
Step step_of(std::string name, std::function<void(Batch&, Item&)> handle);

}  // namespace bycatch::simulation
