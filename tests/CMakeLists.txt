find_package(Catch2 REQUIRED)

add_library(attndiff_catch STATIC support/catch_main.cpp)
target_include_directories(attndiff_catch PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(attndiff_catch PUBLIC Catch2::Catch2)
target_compile_definitions(attndiff_catch PUBLIC
  ATTNDIFF_LIB_DIR="${ATTNDIFF_LIB_DIR}" ATTNDIFF_DATA_DIR="${ATTNDIFF_DATA_DIR}")
# Test code is quick to run and slow to optimise.
target_compile_options(attndiff_catch PUBLIC -O0)

# One Catch2 program for each folder: attndiff_add_tests(NAME SOURCES ... LIBRARIES ...)
function(attndiff_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE attndiff_catch ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

foreach(folder numeric runtime cases kernels oracles reports harness)
  add_subdirectory(${folder})
endforeach()
