# Compiler settings shared by every target, and where the products go.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow)

# The driver looks for both beside itself, so a build folder can be copied to another machine.
set(ATTNDIFF_LIB_DIR "${PROJECT_BINARY_DIR}/lib/attndiff")
set(ATTNDIFF_DATA_DIR "${PROJECT_BINARY_DIR}/share/attndiff")

# x86-64-v3 (AVX2 and FMA) rather than native: people build on one node and run on another.
include(CheckCXXSourceRuns)
check_cxx_source_runs(
  "int main() { return !(__builtin_cpu_supports(\"avx2\") && __builtin_cpu_supports(\"fma\")); }"
  ATTNDIFF_HOST_HAS_AVX2)
if(ATTNDIFF_HOST_HAS_AVX2)
  set(ATTNDIFF_MARCH x86-64-v3 CACHE STRING "Value for -march; empty for the compiler's default")
endif()
if(ATTNDIFF_MARCH)
  add_compile_options(-march=${ATTNDIFF_MARCH})
endif()

option(ATTNDIFF_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
# For code with no hot loop. Optimising it under the sanitizers takes minutes.
set(ATTNDIFF_LIGHT_OPTIMISATION -O1)
# For code that runs once a command, or waits on a server.
set(ATTNDIFF_LEAST_OPTIMISATION -Og)
if(ATTNDIFF_SANITIZE)
  set(ATTNDIFF_LIGHT_OPTIMISATION -O0)
  set(ATTNDIFF_LEAST_OPTIMISATION -O0)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # The checks bring millions of relocations. GNU ld is slow to link them, and a program that is
  # position-independent would apply them at every start.
  add_link_options(-fsanitize=address,undefined -fuse-ld=gold
    $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
endif()

# A library that a worker loads, built as lib/attndiff/FOLDER/libNAME.so. It carries its own C++
# runtime and exports none of it, since the Python that hosts it may bring another.
function(attndiff_make_loadable target folder name)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${ATTNDIFF_LIB_DIR}/${folder}")
  if(NOT ATTNDIFF_SANITIZE)
    target_link_options(${target} PRIVATE
      -static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--no-undefined)
  endif()
endfunction()
