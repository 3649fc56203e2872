#pragma once

#include "json/writer.hpp"

#include <bycatch/step.hpp>

namespace bycatch::json {

inline std::string describe_value(const void* value) { return to_string(*static_cast<const Value*>(value)); }

/// What the built-in steps pass to each other.
inline constexpr ValueType value_type{.id = &typeid(Value), .describe = describe_value, .encode = describe_value};

/// For a step or a sink that needs a record's fields.
inline Error not_an_object(const Value& record, std::string trace = {}) {
  const std::string message = "the record is " + std::string(name_of(record.kind())) + ", not an object";
  return {.type = "not_an_object", .message = message, .pattern = message, .trace = std::move(trace)};
}

inline const Value& value_of(const Item& item) { return *static_cast<const Value*>(item.value); }

inline void replace(Batch& batch, Item& item, const Value& value) { batch.replace(item, batch.make<Value>(value)); }

}  // namespace bycatch::json
