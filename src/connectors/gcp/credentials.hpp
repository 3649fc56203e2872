#pragma once

namespace bycatch::gcp {

/// Stops the run if GOOGLE_APPLICATION_CREDENTIALS names no file of credentials. Left to itself, gRPC would go on to
/// the machine's own account, and act as someone else.
void check_named_credentials();

inline constexpr const char* how_to_log_in =
    "run `gcloud auth application-default login`, set GOOGLE_APPLICATION_CREDENTIALS to a key file, or attach a "
    "service account to this machine";

}  // namespace bycatch::gcp
