cmake_minimum_required(VERSION 3.25)
project(bycatch VERSION 0.1.0 LANGUAGES CXX)

option(BYCATCH_TESTS "Build the tests, the examples and the benchmark" OFF)
option(BYCATCH_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(src)
if(SKBUILD)
  add_subdirectory(python)
else()
  include(cmake/install.cmake)
endif()

if(BYCATCH_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
