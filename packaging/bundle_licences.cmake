# Puts the licence of each bundled library beside it, from the Debian package that has it.
if(NOT DEFINED bundle)
  set(bundle "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/bycatch/bundle")
endif()
file(GLOB libraries RELATIVE ${bundle} ${bundle}/*.so*)
# In the wheel, each name has a hash.
list(TRANSFORM libraries REPLACE "-[0-9a-f]+\\.so" ".so")
list(TRANSFORM libraries PREPEND "/*lib/*/")
execute_process(COMMAND dpkg-query --search ${libraries} OUTPUT_VARIABLE owners COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" owners "${owners}")
list(TRANSFORM owners REPLACE ":.*" "")
foreach(package IN LISTS owners)
  configure_file(/usr/share/doc/${package}/copyright ${bundle}/licences/${package} COPYONLY)
endforeach()
