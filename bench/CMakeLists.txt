add_executable(library_bench library.cpp)
target_link_libraries(library_bench PRIVATE bycatch::bycatch)
bycatch_warnings(library_bench)
