#pragma once

#include "json/value.hpp"

#include <bycatch/json.hpp>
#include <bycatch/policies.hpp>

namespace bycatch {

/// Between the owning `Json` of the public API and the views that the built-in steps use.
struct JsonAccess {
  static const json::Value& view_of(const Json& json);
  static Json copy_of(const json::Value& value, std::string_view name = {});
  /// A copy that lives in the arena.
  static json::Value copy_into(const Json& json, Arena& arena);
  /// A program can build a value that is nested deeper than it could parse.
  static Result<> check_depth(const Json& json, const Limits& limits, Arena& arena);

  /// The part of `whole` at `part`.
  static Json part_of(const std::shared_ptr<const void>& whole, const json::Value& part, std::string_view name);
};

}  // namespace bycatch
