attndiff_add_tests(runtime SOURCES host_execution_test.cpp LIBRARIES attndiff_hip_on_host)
target_sources(test_runtime PRIVATE parallel_for_test.cpp spin_test.cpp)

# The same tests on the fibers that processors other than x86-64 use.
get_target_property(host_sources attndiff_hip_on_host SOURCES)
list(TRANSFORM host_sources PREPEND "${PROJECT_SOURCE_DIR}/runtime/")
attndiff_add_tests(portable_fibers SOURCES host_execution_test.cpp ${host_sources}
  LIBRARIES attndiff_parallel attndiff_plugin)
target_compile_definitions(test_portable_fibers PRIVATE ATTNDIFF_PORTABLE_FIBERS)
