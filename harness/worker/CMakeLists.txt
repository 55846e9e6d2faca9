# What the driver needs of this folder too.
add_library(attndiff_protocol STATIC frames.cpp host_memory.cpp process_facts.cpp)
target_link_libraries(attndiff_protocol
  PUBLIC attndiff_oracles PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)

add_library(attndiff_worker SHARED
  arena.cpp bench.cpp call.cpp call_recorder.cpp case_runner.cpp device.cpp device/host_module.cpp
  device_inputs.cpp driver_link.cpp oracle_server.cpp plugin.cpp serve.cpp)
target_link_libraries(attndiff_worker
  PRIVATE attndiff_protocol attndiff_parallel Threads::Threads ${CMAKE_DL_LIBS})
attndiff_make_loadable(attndiff_worker . attndiff_worker)

add_subdirectory(dense)
add_subdirectory(sparse)

add_executable(attndiff_worker_host main.cpp)
target_link_libraries(attndiff_worker_host PRIVATE attndiff_worker attndiff_numeric)
set_target_properties(attndiff_worker_host PROPERTIES
  OUTPUT_NAME attndiff-worker RUNTIME_OUTPUT_DIRECTORY "${ATTNDIFF_LIB_DIR}"
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")

attndiff_add_gpu_library(device SOURCES device/gpu_module.hip)

if(ATTNDIFF_SANITIZE)
  target_compile_options(attndiff_protocol PRIVATE ${ATTNDIFF_LIGHT_OPTIMISATION})
endif()
