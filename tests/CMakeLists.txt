find_package(GTest REQUIRED CONFIG)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# `./dev` makes this environment, from requirements.txt.
set(python ${PROJECT_SOURCE_DIR}/build/test-tools/bin/python)

get_property(folders GLOBAL PROPERTY BYCATCH_FOLDERS)
list(REMOVE_ITEM folders bycatch_traces)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
bycatch_units(support_units ${support_sources})
add_library(test_support STATIC ${support_units})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC ${folders} GTest::gmock rapidcheck fmt::fmt simdjson::simdjson SQLite3::SQLite3)
# Test code is compiled often and is not hot; the product that it links stays optimized.
target_compile_options(test_support PUBLIC -O0)
target_compile_definitions(test_support PUBLIC
  BYCATCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}" BYCATCH_BINARY_DIR="${PROJECT_BINARY_DIR}")
bycatch_warnings(test_support)

set(waits_20_seconds BlockedWrite.EndsAtTheDrainLimit)

# One program for each folder that holds *_test.cpp files.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)
foreach(suite IN LISTS suites)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(fuzzer|wrapped_calls)\\.cpp$")
  bycatch_units(units ${sources})
  add_executable(${suite}_tests ${units})
  target_link_libraries(${suite}_tests PRIVATE test_support)
  bycatch_warnings(${suite}_tests)
  add_dependencies(${suite}_tests bycatch_command)
  set(pace quick)
  if(suite MATCHES "^(postgres|store)$")
    set(pace slow)
  endif()
  gtest_discover_tests(${suite}_tests TEST_PREFIX "${suite}." DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    TEST_FILTER -${waits_20_seconds} PROPERTIES LABELS ${pace})
endforeach()
add_test(NAME faults.${waits_20_seconds} COMMAND faults_tests --gtest_filter=${waits_20_seconds})
set_tests_properties(faults.${waits_20_seconds} PROPERTIES LABELS slow)

# Only this suite links as users do, with stack traces. It also runs the examples.
target_link_libraries(library_tests PRIVATE bycatch::bycatch)
target_compile_definitions(library_tests PRIVATE BYCATCH_COMPILER="${CMAKE_CXX_COMPILER}")
add_dependencies(library_tests example_safe_json example_device_packets example_orders example_custom_command)

find_package(OpenSSL REQUIRED)
target_link_libraries(http_tests PRIVATE bycatch_needs::httplib OpenSSL::SSL)

add_dependencies(faults_tests example_troublemaker)

# All in one process, so that they share a server. Those left out limit the size of SQLite's file.
add_test(NAME triage.on_postgres COMMAND triage_tests --gtest_filter=-*UnwritableStore*)
set_tests_properties(triage.on_postgres PROPERTIES ENVIRONMENT BYCATCH_TEST_ON_POSTGRES=1 LABELS slow)

add_test(NAME console.in_chromium
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/console/console_test.py $<TARGET_FILE:bycatch_command>)

foreach(way installed fetched)
  add_test(NAME packaging.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/consume.sh ${way} ${PROJECT_BINARY_DIR})
endforeach()
add_test(NAME packaging.deb_and_tarball COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/packages.sh ${PROJECT_BINARY_DIR})
set_tests_properties(console.in_chromium packaging.installed packaging.fetched packaging.deb_and_tarball PROPERTIES LABELS slow)

# `./dev test` makes the wheel, and the environment that it is installed in.
add_test(NAME python.package COMMAND ${PROJECT_BINARY_DIR}/python-tests/bin/pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/python -k "not prism")
add_test(NAME python.on_prism COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/on_prism.sh ${PROJECT_BINARY_DIR})
add_test(NAME python.wheel_alone COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/wheel.sh ${PROJECT_BINARY_DIR})
set_tests_properties(python.package python.on_prism python.wheel_alone PROPERTIES LABELS slow SKIP_RETURN_CODE 77)

# Each starts a Kafka broker of its own, or a mock of one.
foreach(part kafka letter_topics copies broken_cluster)
  add_test(NAME cluster.${part} COMMAND ${python} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/cluster/test_${part}.py)
  set_tests_properties(cluster.${part} PROPERTIES LABELS slow ENVIRONMENT BYCATCH_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# For the programs that those tests run. The linker exports these functions, since they replace glibc's.
if(CMAKE_BUILD_TYPE STREQUAL Sanitized)
  add_library(c11_threads OBJECT sanitizers/c11_threads.cpp)
  bycatch_warnings(c11_threads)
  target_link_libraries(bycatch_command PRIVATE c11_threads)
  target_link_libraries(example_troublemaker PRIVATE c11_threads)
endif()

# A static ASan has a weak `__cxa_throw`, so the linker would not look for ours in its archive.
if(CMAKE_EXE_LINKER_FLAGS MATCHES -static-libasan)
  foreach(program library_tests example_device_packets example_troublemaker)
    target_link_libraries(${program} PRIVATE $<TARGET_OBJECTS:bycatch_traces>)
  endforeach()
endif()

file(STRINGS ${PROJECT_SOURCE_DIR}/.python-version python_version)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/*.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT manual_examples.cpp DEPENDS ${pages} docs/manual.py
  COMMAND python${python_version} ${CMAKE_CURRENT_SOURCE_DIR}/docs/manual.py manual_examples.cpp)
add_executable(manual_examples manual_examples.cpp)
target_include_directories(manual_examples PRIVATE .)
target_compile_options(manual_examples PRIVATE -O0 -Werror=unused-result)
target_link_libraries(manual_examples PRIVATE bycatch::untraced)

add_test(NAME docs.examples COMMAND ${python} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/docs)
set_tests_properties(docs.examples PROPERTIES ENVIRONMENT BYCATCH_BUILD=${PROJECT_BINARY_DIR})

if(BYCATCH_CLOUD)
  file(GLOB cloud_tests CONFIGURE_DEPENDS cloud/test_*.py)
  foreach(file IN LISTS cloud_tests)
    string(REGEX REPLACE ".*/test_(.*)\\.py" "cloud.\\1" name ${file})
    add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/build/cloud-tests/bin/pytest -q ${file})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT BYCATCH_BUILD=${PROJECT_BINARY_DIR} COST 100)
  endforeach()
endif()

# The linker hands the product's calls for threads, locks and time to the simulation's scheduler.
target_sources(simulation_tests PRIVATE simulation/wrapped_calls.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS simulation/wrapped_calls.cpp)
file(STRINGS simulation/wrapped_calls.cpp wrapped REGEX "^WRAP\\(")
list(TRANSFORM wrapped REPLACE "^WRAP\\(([A-Za-z0-9_]+),.*" "LINKER:--wrap=\\1")
target_link_options(simulation_tests PRIVATE ${wrapped})

foreach(trial kills soak)
  add_test(NAME endurance.${trial} COMMAND ${python} -m tests.endurance.${trial} $<TARGET_FILE:bycatch_command>
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(endurance.${trial} PROPERTIES LABELS slow)
endforeach()
