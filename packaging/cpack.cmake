# `./dev package` makes the .deb and the tarball. Both hold the command; the C++ library is installed from source.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Record pipelines that never lose a record and never stall on one")
set(CPACK_PACKAGE_DESCRIPTION "Dead letter queues, retries, replay and checkpoints, from a YAML file.")
set(CPACK_PACKAGE_CONTACT "The Bycatch project")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME bycatch-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/for_each_generator.cmake)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded when a pipeline needs them, so dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, libcurl4, libpq5, librdkafka1, tzdata")
include(CPack)

# An RPATH, unlike a RUNPATH, also serves the bundled libraries' own needs.
set_property(TARGET bycatch_command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib/bycatch/bundle")
# CMake would otherwise keep room for it with empty entries, which make the loader search the current folder.
set_target_properties(bycatch_command PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
target_link_options(bycatch_command PRIVATE LINKER:--disable-new-dtags)
foreach(component runtime bundle)
  install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/bundle_licences.cmake COMPONENT ${component} EXCLUDE_FROM_ALL)
endforeach()
