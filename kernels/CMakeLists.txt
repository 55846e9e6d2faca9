# Builds lib/attndiff/FOLDER/libNAME.so with the host compiler, as target attndiff_kernel_NAME.
function(attndiff_add_host_plugin folder name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LIBRARIES")
  set(target attndiff_kernel_${name})
  add_library(${target} MODULE ${arg_SOURCES})
  set_source_files_properties(${arg_SOURCES} PROPERTIES LANGUAGE CXX)
  target_link_libraries(${target} PRIVATE attndiff_numeric ${arg_LIBRARIES})
  # The thread pool runs this library's code for as long as the process lives.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  # A score fused into the subtraction of its maximum would not leave exactly 0.
  target_compile_options(${target} PRIVATE -ffp-contract=off)
  attndiff_make_loadable(${target} "${folder}" ${name})
endfunction()

# One HIP source becomes gpu/libNAME.so and cpu/libNAME.so.
function(attndiff_add_hip_plugin name source)
  attndiff_add_gpu_library(${name} SOURCES ${source} ${ARGN})
  attndiff_add_host_plugin(cpu ${name} SOURCES ${source} LIBRARIES attndiff_hip_on_host)
endfunction()

attndiff_add_hip_plugin(fused builtin/fused.hip NO_CONTRACTION)
attndiff_add_hip_plugin(splitkv builtin/splitkv.hip NO_CONTRACTION)
attndiff_add_hip_plugin(backward backward/backward.hip NO_CONTRACTION LINK -ldl)
target_link_libraries(attndiff_kernel_backward PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(attndiff_kernel_backward attndiff_kernel_fused)
attndiff_add_hip_plugin(sparse sparse/sparse.hip NO_CONTRACTION)
attndiff_add_hip_plugin(merge_states merge_states/merge_states.hip NO_CONTRACTION)
attndiff_add_hip_plugin(cache_write cache_write/cache_write.hip NO_CONTRACTION)
attndiff_add_hip_plugin(example "${PROJECT_SOURCE_DIR}/examples/hip/mine.hip")

add_subdirectory(decomposed)

attndiff_add_host_plugin(cpu eigen SOURCES builtin/eigen.cpp builtin/eigen_stream.cpp
  LIBRARIES Eigen3::Eigen attndiff_hip_on_host)

attndiff_add_hip_plugin(seeded faults/seeded.hip NO_CONTRACTION LINK -ldl)
target_link_libraries(attndiff_kernel_seeded PRIVATE ${CMAKE_DL_LIBS})
# Most of it runs once a call, and -O3 would double its build time.
target_compile_options(attndiff_kernel_seeded PRIVATE -O2)

attndiff_add_library(fault_catalogue faults)
target_link_libraries(attndiff_fault_catalogue PUBLIC attndiff_numeric)
