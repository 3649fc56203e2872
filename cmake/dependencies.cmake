# The libraries that Bycatch links. Debian 12's versions are the floor.
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 3.40 REQUIRED)
find_package(yaml-cpp REQUIRED)

# Libraries that Debian ships with no CMake package.
function(bycatch_find_library name header library)
  find_path(BYCATCH_${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(BYCATCH_${name}_LIBRARY ${library} REQUIRED)
  if(NOT TARGET bycatch_needs::${name})
    add_library(bycatch_needs::${name} UNKNOWN IMPORTED)
    set_target_properties(bycatch_needs::${name} PROPERTIES
      IMPORTED_LOCATION "${BYCATCH_${name}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${BYCATCH_${name}_INCLUDE_DIR}")
  endif()
endfunction()

bycatch_find_library(cctz cctz/time_zone.h cctz)
bycatch_find_library(isal isa-l/igzip_lib.h isal)
bycatch_find_library(prometheus prometheus/text_serializer.h prometheus-cpp-core)
bycatch_find_library(re2 re2/re2.h re2)
bycatch_find_library(xxhash xxhash.h xxhash)
bycatch_find_library(zstd zstd.h zstd)

# Its classes differ with the options that it was built with, which pkg-config knows.
find_package(PkgConfig REQUIRED)
pkg_check_modules(BYCATCH_httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)
if(NOT TARGET bycatch_needs::httplib)
  add_library(bycatch_needs::httplib INTERFACE IMPORTED)
  target_link_libraries(bycatch_needs::httplib INTERFACE PkgConfig::BYCATCH_httplib)
endif()

# libbacktrace comes with GCC, in a folder whose other headers must not hide those of another compiler.
find_library(BYCATCH_backtrace_LIBRARY backtrace HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
if(NOT TARGET bycatch_needs::backtrace)
  cmake_path(REPLACE_FILENAME BYCATCH_backtrace_LIBRARY include OUTPUT_VARIABLE backtrace_include_dir)
  add_library(bycatch_needs::backtrace UNKNOWN IMPORTED)
  set_target_properties(bycatch_needs::backtrace PROPERTIES
    IMPORTED_LOCATION "${BYCATCH_backtrace_LIBRARY}"
    INTERFACE_COMPILE_OPTIONS "-idirafter${backtrace_include_dir}")
endif()
