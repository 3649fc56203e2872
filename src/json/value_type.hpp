#pragma once

#include "json/writer.hpp"

#include <bycatch/step.hpp>

namespace bycatch::json {

inline std::string describe_value(const void* value) { return to_string(*static_cast<const Value*>(value)); }

/// What the built-in steps pass to each other.
inline constexpr ValueType value_type{.id = &typeid(Value), .describe = describe_value, .encode = describe_value};

inline const Value& value_of(const Item& item) { return *static_cast<const Value*>(item.value); }

inline void replace(Batch& batch, Item& item, const Value& value) { batch.replace(item, batch.make<Value>(value)); }

}  // namespace bycatch::json
