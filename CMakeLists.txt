cmake_minimum_required(VERSION 3.22)
project(attndiff VERSION 0.1.0 LANGUAGES C CXX)

option(ATTNDIFF_TESTS "Build the tests" ON)

include(cmake/Options.cmake)
include(cmake/Sources.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Device.cmake)
include(cmake/Blas.cmake)

add_library(attndiff_plugin INTERFACE)
target_include_directories(attndiff_plugin INTERFACE "${PROJECT_SOURCE_DIR}/include")

# Each folder may use only those before it.
foreach(folder numeric runtime cases kernels oracles reports harness)
  add_subdirectory(${folder})
endforeach()

add_subdirectory(benchmarks)

include(cmake/Data.cmake)
include(cmake/Install.cmake)

if(ATTNDIFF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
