attndiff_add_host_plugin(cpu decomposed
  SOURCES decomposed.hip "${PROJECT_SOURCE_DIR}/runtime/blas_on_host.cpp"
  LIBRARIES attndiff_hip_on_host)

if(ATTNDIFF_BLAS_PROBLEM)
  attndiff_add_host_plugin(gpu decomposed_left_out SOURCES left_out.cpp LIBRARIES attndiff_plugin)
  set(target attndiff_kernel_decomposed_left_out)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME decomposed)
  target_compile_definitions(${target} PRIVATE "ATTNDIFF_BLAS_PROBLEM=\"${ATTNDIFF_BLAS_PROBLEM}\"")
  add_dependencies(attndiff_gpu ${target})
else()
  attndiff_add_gpu_library(decomposed NO_CONTRACTION
    SOURCES decomposed.hip "${PROJECT_SOURCE_DIR}/runtime/blas_on_gpu.hip"
    COMPILE ${ATTNDIFF_BLAS_COMPILE} LINK ${ATTNDIFF_BLAS_LINK})
endif()
