function(bycatch_warnings target)
  # Designated initializers leave fields at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
    # GCC gives these for correct uses of std::string, std::optional and fmt.
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized;-Wno-array-bounds>"
    # And this for every file of a unit, which it takes for a header.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
    # And this for the <ciso646> of Debian 12's Abseil.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-cpp>
    $<$<BOOL:${BYCATCH_WERROR}>:-Werror>)
endfunction()

# Builds that name the same folder compile the same files, so ccache serves one from another.
set(BYCATCH_UNITS ${PROJECT_BINARY_DIR}/units CACHE PATH "Where the generated units of compilation go")

# bycatch_units(OUT SOURCES...): one unit for each directory, which includes its sources. Most of a compiler's time goes
# into their common headers. Names that are local to a file must therefore differ within a directory.
function(bycatch_units out)
  list(TRANSFORM ARGN REPLACE "/[^/]*$" "" OUTPUT_VARIABLE directories)
  list(REMOVE_DUPLICATES directories)
  set(units "")
  foreach(directory IN LISTS directories)
    set(text "")
    foreach(source IN LISTS ARGN)
      cmake_path(GET source PARENT_PATH parent)
      if(parent STREQUAL directory)
        string(APPEND text "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
      endif()
    endforeach()
    cmake_path(RELATIVE_PATH directory BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    file(CONFIGURE OUTPUT ${BYCATCH_UNITS}/${name}.cpp CONTENT "${text}" @ONLY)
    list(APPEND units ${BYCATCH_UNITS}/${name}.cpp)
  endforeach()
  set(${out} ${units} PARENT_SCOPE)
endfunction()

# bycatch_folder(PATH LINKS...): src/PATH as one library, named after the path (connectors/file: bycatch_connectors_file).
function(bycatch_folder path)
  string(REPLACE "/" "_" target "bycatch_${path}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${path}/*.cpp")
  # Each `connector.cpp` declares options, so that every build knows the keys, and every build's tests fuzz
  # `output_state.cpp`. The rest needs Google's libraries.
  if(path STREQUAL "connectors/gcp" AND NOT BYCATCH_CLOUD)
    list(FILTER sources INCLUDE REGEX "/(connector|output_state).cpp$")
  endif()
  bycatch_units(units ${sources})
  add_library(${target} STATIC ${units})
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
