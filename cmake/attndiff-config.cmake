# What find_package(attndiff) reads. docs/guides/kernel.md lists the targets.
# It is installed in PREFIX/lib/cmake/attndiff, and the prefix may have been moved since.

if(TARGET attndiff::plugin)
  return()
endif()

function(_attndiff_add_targets)
  get_filename_component(prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  set(hip "${prefix}/share/attndiff/hip")

  add_executable(attndiff::attndiff IMPORTED)
  set_target_properties(attndiff::attndiff PROPERTIES IMPORTED_LOCATION "${prefix}/bin/attndiff")

  add_library(attndiff::plugin INTERFACE IMPORTED)
  target_include_directories(attndiff::plugin INTERFACE "${prefix}/include")

  foreach(target attndiff::hip_on_cuda attndiff::hip_on_host)
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE "${hip}" "${hip}/runtime/compat")
    target_link_libraries(${target} INTERFACE attndiff::plugin)
  endforeach()

  # As source, so that it suits any compiler's C++ runtime.
  file(GLOB sources "${hip}/runtime/*.cpp" "${hip}/runtime/host/*.cpp")
  target_sources(attndiff::hip_on_host INTERFACE ${sources})
  target_compile_features(attndiff::hip_on_host INTERFACE cxx_std_20)
  # The thread pool runs the library's code for as long as the process lives.
  target_link_options(attndiff::hip_on_host INTERFACE -pthread LINKER:-z,nodelete)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    # Switching stacks breaks a shadow stack, so the library must not claim to support one.
    target_compile_options(attndiff::hip_on_host INTERFACE -fcf-protection=none)
  endif()
endfunction()

_attndiff_add_targets()
