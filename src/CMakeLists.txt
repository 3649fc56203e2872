# One library per folder, lowest layer first. A folder may use only what it lists here; `./dev lint` checks that.
bycatch_folder(core bycatch_needs::cctz bycatch_needs::xxhash)
bycatch_folder(json bycatch_core simdjson::simdjson)
bycatch_folder(io bycatch_core)
bycatch_folder(runner bycatch_core)
bycatch_folder(engine bycatch_core bycatch_runner Threads::Threads)
bycatch_folder(options bycatch_core)
bycatch_folder(steps bycatch_core bycatch_json bycatch_options bycatch_needs::cctz bycatch_needs::re2)
bycatch_folder(connectors/file bycatch_core bycatch_io bycatch_json bycatch_options)
bycatch_folder(store bycatch_core bycatch_io bycatch_json bycatch_engine SQLite::SQLite3)
bycatch_folder(triage bycatch_core bycatch_json bycatch_store)
bycatch_folder(config bycatch_core bycatch_io bycatch_json bycatch_options bycatch_engine bycatch_steps
  bycatch_connectors_file yaml-cpp)
bycatch_folder(cli bycatch_core bycatch_io bycatch_json bycatch_runner bycatch_engine bycatch_connectors_file
  bycatch_store bycatch_triage bycatch_config)
find_package(CLI11 REQUIRED)
target_link_libraries(bycatch_cli PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)
target_compile_definitions(bycatch_cli PRIVATE BYCATCH_VERSION="${PROJECT_VERSION}")

add_executable(bycatch_command main.cpp)
target_include_directories(bycatch_command PRIVATE .)
target_link_libraries(bycatch_command PRIVATE bycatch_cli)
set_target_properties(bycatch_command PROPERTIES OUTPUT_NAME bycatch RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
