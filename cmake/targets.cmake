function(bycatch_warnings target)
  # Designated initializers leave fields at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
    # GCC gives these for correct uses of std::string, std::optional and fmt.
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized;-Wno-array-bounds>"
    $<$<BOOL:${BYCATCH_WERROR}>:-Werror>)
endfunction()

# The files of one directory are compiled as one, since most of the time goes into their common headers. Their
# file-local names must therefore differ.
function(bycatch_unify target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# bycatch_folder(PATH LINKS...): src/PATH as one library, named after the path (connectors/file: bycatch_connectors_file).
function(bycatch_folder path)
  string(REPLACE "/" "_" target "bycatch_${path}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${path}/*.cpp")
  add_library(${target} STATIC ${sources})
  bycatch_unify(${target} ${sources})
  target_compile_features(${target} PUBLIC cxx_std_23)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE fmt::fmt ${ARGN})
  # Position-independent, so that it can be linked into a user's shared library.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  bycatch_warnings(${target})
  set_property(GLOBAL APPEND PROPERTY BYCATCH_FOLDERS ${target})
endfunction()
