# Four components: the `command`, the C++ `library`, the compiler's `runtime` for both packages, and the `bundle` of
# other shared libraries that only the tarball has.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bycatch)
get_property(folders GLOBAL PROPERTY BYCATCH_FOLDERS)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
install(TARGETS bycatch bycatch_untraced ${folders} EXPORT bycatch-targets ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/bycatch)
install(EXPORT bycatch-targets NAMESPACE bycatch:: DESTINATION ${package_dir})
install(DIRECTORY include/bycatch TYPE INCLUDE)
write_basic_package_version_file(bycatch-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/bycatch-config.cmake.in bycatch-config.cmake @ONLY)
install(FILES cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/bycatch-config.cmake
  ${PROJECT_BINARY_DIR}/bycatch-config-version.cmake DESTINATION ${package_dir})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME command)
install(TARGETS bycatch_command RUNTIME_DEPENDENCY_SET needed)
set(man_page ${PROJECT_BINARY_DIR}/bycatch.1.gz)
install(CODE "execute_process(COMMAND \"$<TARGET_FILE:bycatch_command>\" reference man COMMAND gzip -9n
  OUTPUT_FILE \"${man_page}\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion/bycatch.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME bycatch)
install(FILES packaging/completion/_bycatch DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES packaging/completion/bycatch.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS REGEX "/(out|\\.bycatch|movies\\.jsonl)$" EXCLUDE)

# A system's own C++ runtime may be older than the compiler's.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so OUTPUT_VARIABLE linked OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH ${linked} linked)
foreach(library libstdc++.so.6 libgcc_s.so.1)
  cmake_path(REPLACE_FILENAME linked ${library} OUTPUT_VARIABLE path)
  install(CODE "execute_process(COMMAND ${CMAKE_STRIP} -o \"${PROJECT_BINARY_DIR}/${library}.stripped\" \"${path}\"
    COMMAND_ERROR_IS_FATAL ANY)" COMPONENT runtime EXCLUDE_FROM_ALL)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.stripped RENAME ${library} DESTINATION lib/bycatch/bundle
    COMPONENT runtime EXCLUDE_FROM_ALL)
endforeach()

# What every system has stays the system's, and so does OpenSSL, which must get its updates.
install(RUNTIME_DEPENDENCY_SET needed PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|z|gcc_s|stdc\\+\\+|ssl|crypto)\\.so)"
  LIBRARY DESTINATION lib/bycatch/bundle COMPONENT bundle EXCLUDE_FROM_ALL)
if(PROJECT_IS_TOP_LEVEL)
  include(packaging/cpack.cmake)
endif()
