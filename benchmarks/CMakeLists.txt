# None is in the default build. Each is built as benchmarks/benchmark-NAME, and runs on a machine
# with an older C++ runtime.
function(attndiff_add_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(benchmark-${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(benchmark-${name} PRIVATE ${arg_LIBRARIES})
  if(NOT ATTNDIFF_SANITIZE)
    target_link_options(benchmark-${name} PRIVATE -static-libstdc++)
  endif()
endfunction()

attndiff_add_benchmark(eigen-oracle
  SOURCES eigen_oracle.cpp LIBRARIES attndiff_oracles attndiff_parallel)
attndiff_add_benchmark(gpu-oracle
  SOURCES gpu_oracle.cpp LIBRARIES attndiff_oracles ${CMAKE_DL_LIBS})
