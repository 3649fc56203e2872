# The package's compiled parts. scikit-build-core adds the Python files; see pyproject.toml.
find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE native/function.cpp native/module.cpp native/steps.cpp)
target_include_directories(_native PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_native PRIVATE bycatch_embed bycatch_config bycatch_triage fmt::fmt)
bycatch_warnings(_native)

# The wheel must load where the C++ runtime is older than the compiler's, as on Beam's workers. Hidden, its own runtime
# stays apart from the system's.
foreach(target _native bycatch_command)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
endforeach()

install(TARGETS _native LIBRARY DESTINATION bycatch)
install(TARGETS bycatch_command RUNTIME DESTINATION bycatch/bin)
