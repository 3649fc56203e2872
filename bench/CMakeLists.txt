add_executable(library_bench library.cpp)
target_link_libraries(library_bench PRIVATE bycatch::bycatch)
bycatch_warnings(library_bench)

add_executable(bench_api api.cpp)
target_compile_features(bench_api PRIVATE cxx_std_23)
bycatch_warnings(bench_api)

add_executable(kafka_loops kafka_loops.cpp)
target_compile_features(kafka_loops PRIVATE cxx_std_23)
target_link_libraries(kafka_loops PRIVATE rdkafka)
bycatch_warnings(kafka_loops)

add_executable(steps_job steps_job.cpp)
target_link_libraries(steps_job PRIVATE bycatch::bycatch)
bycatch_warnings(steps_job)
