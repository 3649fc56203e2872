#pragma once

#include "connectors/http/request_template.hpp"
#include "connectors/http/service.hpp"
#include "steps/field_path.hpp"

namespace bycatch::http {

/// All that an `http` step or sink was told.
struct Recipe {
  std::shared_ptr<const Service> service;
  RequestTemplate request;
  std::size_t batch = 0;  ///< 0 sends a record alone, and not in an array.
  std::optional<steps::FieldPath> into{};
  bool reply_is_text = false;
  Limits limits{};
};

/// The step that makes the calls. Its workers share a client, which lives from the first setup to the last teardown.
Step calling_step(Recipe recipe);

}  // namespace bycatch::http
