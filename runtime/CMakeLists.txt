add_library(attndiff_parallel STATIC parallel_for.cpp)
target_include_directories(attndiff_parallel PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(attndiff_parallel PUBLIC Threads::Threads)

# What runtime/hip.hpp needs when a plain C++ compiler builds HIP source.
add_library(attndiff_hip_on_host STATIC
  host/block.cpp host/fiber.cpp host/hip_on_host.cpp host/launch.cpp)
target_include_directories(attndiff_hip_on_host PUBLIC compat)
target_link_libraries(attndiff_hip_on_host PUBLIC attndiff_parallel attndiff_plugin)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Switching stacks breaks a shadow stack, so the library must not claim to support one.
  set_source_files_properties(host/fiber.cpp PROPERTIES COMPILE_OPTIONS -fcf-protection=none)
endif()
