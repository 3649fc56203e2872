#pragma once

// The keys that any step or sink takes.

#include "options/option.hpp"

#include <bycatch/step.hpp>

namespace bycatch {

Option retry_option(const char* doc);
RetryOverride retry_of(const Setting& given);

std::optional<Category> category_named(std::string_view name);

Option errors_option();
/// A status such as `404` or `5xx` stands for the error types `http_404` and `http_5??`.
std::vector<ErrorOverride> error_overrides_of(const Setting& given);

}  // namespace bycatch
