#pragma once

#include "observe/settings.hpp"

namespace bycatch::observe {

/// The rules and channels as a Terraform module of Cloud Monitoring's alert policies, over the metrics that a run
/// exports.
std::string terraform_policies(const std::string& pipeline_name, const Settings& settings);

}  // namespace bycatch::observe
