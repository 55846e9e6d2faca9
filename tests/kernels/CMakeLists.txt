attndiff_add_tests(kernels
  SOURCES backward_test.cpp builtin_test.cpp cache_step_test.cpp decomposed_test.cpp laid_out.cpp
    lost_key_test.cpp scenario.cpp seeded_test.cpp
  LIBRARIES attndiff_numeric ${CMAKE_DL_LIBS})
foreach(plugin fused splitkv backward decomposed eigen example seeded)
  add_dependencies(test_kernels attndiff_kernel_${plugin})
endforeach()
# These two loop over every element, and compile quickly.
set_source_files_properties(laid_out.cpp scenario.cpp PROPERTIES COMPILE_OPTIONS -O2)

# What a GPU build with no GEMM library puts in the place of `decomposed`.
add_library(decomposed_left_out MODULE "${PROJECT_SOURCE_DIR}/kernels/decomposed/left_out.cpp")
target_link_libraries(decomposed_left_out PRIVATE attndiff_plugin)
target_compile_definitions(decomposed_left_out PRIVATE "ATTNDIFF_BLAS_PROBLEM=\"no library\"")
set_target_properties(decomposed_left_out PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/kernels")
add_dependencies(test_kernels decomposed_left_out)
