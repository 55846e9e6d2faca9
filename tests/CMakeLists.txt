find_package(Catch2 REQUIRED)

# Catch2's main is slow to compile, so the system's is used where there is one.
if(NOT TARGET Catch2::Catch2WithMain)
  add_library(attndiff_catch_main STATIC support/catch_main.cpp)
  target_link_libraries(attndiff_catch_main PUBLIC Catch2::Catch2)
  target_compile_options(attndiff_catch_main PRIVATE -O0)
  add_library(Catch2::Catch2WithMain ALIAS attndiff_catch_main)
endif()

add_library(attndiff_catch INTERFACE)
target_include_directories(attndiff_catch INTERFACE "${PROJECT_SOURCE_DIR}")
target_link_libraries(attndiff_catch INTERFACE Catch2::Catch2WithMain)
target_compile_definitions(attndiff_catch INTERFACE
  ATTNDIFF_LIB_DIR="${ATTNDIFF_LIB_DIR}" ATTNDIFF_DATA_DIR="${ATTNDIFF_DATA_DIR}")
# Test code is quick to run and slow to optimise.
target_compile_options(attndiff_catch INTERFACE -O0)

# One Catch2 program for each folder: attndiff_add_tests(NAME SOURCES ... LIBRARIES ...)
function(attndiff_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE attndiff_catch ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

foreach(folder numeric runtime cases kernels oracles references reports harness explain sparse)
  add_subdirectory(${folder})
endforeach()
