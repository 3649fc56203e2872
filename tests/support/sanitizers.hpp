#pragma once

namespace bycatch::test {

/// With the preset `asan` or `tsan`. Their runtimes map terabytes, so no limit on memory can hold.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

}  // namespace bycatch::test
