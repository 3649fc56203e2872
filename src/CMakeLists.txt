# One library per folder, lowest layer first. A folder may use only what it lists here; `./dev lint` checks that.
bycatch_folder(core absl::time bycatch_needs::xxhash ${CMAKE_DL_LIBS})
bycatch_folder(json bycatch_core simdjson::simdjson)
bycatch_folder(cel bycatch_core bycatch_json bycatch_needs::re2 absl::time)
bycatch_folder(io bycatch_core)
bycatch_folder(formats bycatch_core bycatch_io bycatch_json bycatch_needs::isal bycatch_needs::zstd)
bycatch_folder(runner bycatch_core)
bycatch_folder(engine bycatch_core bycatch_runner Threads::Threads)
bycatch_folder(embed bycatch_core bycatch_runner bycatch_engine)
bycatch_folder(crash bycatch_core bycatch_runner Threads::Threads)
bycatch_folder(options bycatch_core bycatch_json)
bycatch_folder(steps bycatch_core bycatch_io bycatch_json bycatch_cel bycatch_options absl::time
  bycatch_needs::re2)
bycatch_folder(decoding bycatch_core bycatch_json bycatch_formats bycatch_options bycatch_steps)
bycatch_folder(pq bycatch_core)
# Only its headers: libpq is loaded when it is first used.
find_path(BYCATCH_pq_INCLUDE_DIR libpq-fe.h PATH_SUFFIXES postgresql pgsql REQUIRED)
target_include_directories(bycatch_pq SYSTEM PUBLIC $<BUILD_INTERFACE:${BYCATCH_pq_INCLUDE_DIR}>)
bycatch_folder(connectors/file bycatch_core bycatch_io bycatch_json bycatch_formats bycatch_options bycatch_decoding)
bycatch_folder(connectors/http bycatch_core bycatch_io bycatch_json bycatch_options bycatch_steps Threads::Threads)
# Only its headers: libcurl is loaded when it is first used.
find_path(BYCATCH_curl_INCLUDE_DIR curl/curl.h REQUIRED)
target_include_directories(bycatch_connectors_http SYSTEM PRIVATE ${BYCATCH_curl_INCLUDE_DIR})
bycatch_folder(connectors/kafka bycatch_core bycatch_json bycatch_formats bycatch_options bycatch_decoding
  Threads::Threads)
find_path(BYCATCH_rdkafka_INCLUDE_DIR librdkafka/rdkafka.h REQUIRED)
target_include_directories(bycatch_connectors_kafka SYSTEM PRIVATE ${BYCATCH_rdkafka_INCLUDE_DIR})
bycatch_folder(connectors/postgres bycatch_core bycatch_json bycatch_options bycatch_pq)
bycatch_folder(connectors/gcp bycatch_core bycatch_io bycatch_json bycatch_formats bycatch_options bycatch_steps
  bycatch_decoding bycatch_connectors_file bycatch_connectors_http Threads::Threads)
add_subdirectory(connectors/gcp)
bycatch_folder(store bycatch_core bycatch_io bycatch_json bycatch_engine bycatch_pq SQLite3::SQLite3)
bycatch_folder(host bycatch_core bycatch_io bycatch_runner bycatch_engine bycatch_crash bycatch_store)
bycatch_folder(triage bycatch_core bycatch_io bycatch_json bycatch_cel bycatch_formats bycatch_options bycatch_runner
  bycatch_engine bycatch_steps bycatch_store bycatch_host)
bycatch_folder(web bycatch_core bycatch_needs::httplib Threads::Threads)
bycatch_folder(observe bycatch_core bycatch_io bycatch_json bycatch_options bycatch_runner bycatch_engine
  bycatch_connectors_http bycatch_store bycatch_web bycatch_needs::prometheus)
bycatch_folder(console bycatch_core bycatch_io bycatch_json bycatch_triage bycatch_observe bycatch_web)
add_subdirectory(console/page)
bycatch_folder(config bycatch_core bycatch_io bycatch_json bycatch_formats bycatch_options bycatch_runner bycatch_engine
  bycatch_steps bycatch_decoding bycatch_connectors_file bycatch_connectors_http bycatch_connectors_kafka
  bycatch_connectors_postgres bycatch_connectors_gcp bycatch_pq bycatch_store bycatch_triage bycatch_observe
  bycatch_needs::yaml)
bycatch_folder(cli bycatch_core bycatch_io bycatch_json bycatch_formats bycatch_runner bycatch_engine bycatch_steps
  bycatch_store bycatch_host bycatch_triage bycatch_observe bycatch_console bycatch_config)
find_package(CLI11 REQUIRED)
target_link_libraries(bycatch_cli PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)
target_compile_definitions(bycatch_cli PRIVATE BYCATCH_VERSION="${PROJECT_VERSION}")

# It stands above the command, which `run_command` offers to programs that add steps of their own.
bycatch_folder(library bycatch_core bycatch_io bycatch_json bycatch_runner bycatch_engine bycatch_steps bycatch_connectors_file
  bycatch_connectors_http bycatch_store bycatch_host bycatch_triage bycatch_observe bycatch_config bycatch_cli)
bycatch_folder(traces bycatch_runner bycatch_needs::backtrace ${CMAKE_DL_LIBS})

# What users link. `untraced` leaves `__cxa_throw` alone, for programs that link the C++ runtime statically.
add_library(bycatch_untraced INTERFACE)
target_link_libraries(bycatch_untraced INTERFACE bycatch_library)
set_target_properties(bycatch_untraced PROPERTIES EXPORT_NAME untraced)
add_library(bycatch::untraced ALIAS bycatch_untraced)

add_library(bycatch INTERFACE)
target_link_libraries(bycatch INTERFACE bycatch_library bycatch_traces)
target_link_options(bycatch INTERFACE LINKER:--undefined=__cxa_throw)
add_library(bycatch::bycatch ALIAS bycatch)

add_executable(bycatch_command main.cpp)
target_include_directories(bycatch_command PRIVATE .)
target_link_libraries(bycatch_command PRIVATE bycatch_cli)
set_target_properties(bycatch_command PROPERTIES OUTPUT_NAME bycatch RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
