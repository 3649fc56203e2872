include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bycatch)
get_property(folders GLOBAL PROPERTY BYCATCH_FOLDERS)

install(TARGETS bycatch_command)
install(TARGETS bycatch bycatch_untraced ${folders} EXPORT bycatch-targets ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/bycatch)
install(EXPORT bycatch-targets NAMESPACE bycatch:: DESTINATION ${package_dir})
install(DIRECTORY include/bycatch TYPE INCLUDE)

write_basic_package_version_file(bycatch-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/bycatch-config.cmake.in bycatch-config.cmake @ONLY)
install(FILES cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/bycatch-config.cmake
  ${PROJECT_BINARY_DIR}/bycatch-config-version.cmake DESTINATION ${package_dir})
