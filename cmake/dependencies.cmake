# The libraries that Bycatch links. Debian 12's versions are the floor.
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 3.40 REQUIRED)

# Libraries whose CMake package is missing, or differs between systems.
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

bycatch_find_library(yaml yaml-cpp/yaml.h yaml-cpp)
bycatch_find_library(isal isa-l/igzip_lib.h isal)
bycatch_find_library(prometheus prometheus/text_serializer.h prometheus-cpp-core)
bycatch_find_library(re2 re2/re2.h re2)
bycatch_find_library(xxhash xxhash.h xxhash)
bycatch_find_library(zstd zstd.h zstd)

# Its classes differ with the options that it was built with, which its CMake package knows, or on Debian pkg-config.
if(NOT TARGET bycatch_needs::httplib)
  add_library(bycatch_needs::httplib INTERFACE IMPORTED)
  find_package(httplib QUIET)
  if(httplib_FOUND)
    target_link_libraries(bycatch_needs::httplib INTERFACE httplib::httplib)
  else()
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(BYCATCH_httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)
    target_link_libraries(bycatch_needs::httplib INTERFACE PkgConfig::BYCATCH_httplib)
  endif()
endif()

# libbacktrace comes with Debian's own GCC, in a folder whose other headers must not hide those of another compiler.
# Without it `std::stacktrace` serves, which names only the innermost of the functions that are inlined at a call.
file(GLOB debians_gcc /usr/lib/gcc/${CMAKE_LIBRARY_ARCHITECTURE}/[0-9]*)
find_library(BYCATCH_backtrace_LIBRARY backtrace HINTS ${debians_gcc})
if(NOT TARGET bycatch_needs::backtrace)
  add_library(bycatch_needs::backtrace INTERFACE IMPORTED)
  if(BYCATCH_backtrace_LIBRARY)
    cmake_path(REPLACE_FILENAME BYCATCH_backtrace_LIBRARY include OUTPUT_VARIABLE backtrace_include_dir)
    target_link_libraries(bycatch_needs::backtrace INTERFACE "${BYCATCH_backtrace_LIBRARY}")
    target_compile_options(bycatch_needs::backtrace INTERFACE "-idirafter${backtrace_include_dir}")
  else()
    target_link_libraries(bycatch_needs::backtrace INTERFACE stdc++exp)
  endif()
endif()

if(BYCATCH_CLOUD)
  foreach(service bigquery monitoring oauth2 pubsub storage)
    find_package(google_cloud_cpp_${service} REQUIRED)
  endforeach()
endif()
