#pragma once

namespace bycatch::test {

/// With the preset `asan` or `tsan`. Their runtimes map terabytes, so no limit on memory can hold.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

/// GCC has no macro for UBSan, which the preset `asan` includes.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool has_ubsan = true;
#else
inline constexpr bool has_ubsan = false;
#endif

}  // namespace bycatch::test
