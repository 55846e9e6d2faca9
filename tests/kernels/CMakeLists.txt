attndiff_add_tests(kernels
  SOURCES builtin_test.cpp cache_step_test.cpp laid_out.cpp lost_key_test.cpp scenario.cpp
  LIBRARIES attndiff_numeric ${CMAKE_DL_LIBS})
foreach(plugin fused splitkv eigen example lost_key)
  add_dependencies(test_kernels attndiff_kernel_${plugin})
endforeach()
# These two loop over every element, and compile quickly.
set_source_files_properties(laid_out.cpp scenario.cpp PROPERTIES COMPILE_OPTIONS -O2)
