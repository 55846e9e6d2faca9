# The same source is also built for the CPU, which shows that it is right at both wave sizes.
function(attndiff_add_oracle name source)
  attndiff_add_gpu_library(${name} SOURCES ${source})
  set(on_host attndiff_${name}_on_host)
  add_library(${on_host} MODULE ${source})
  set_source_files_properties(${source} PROPERTIES LANGUAGE CXX)
  target_link_libraries(${on_host} PRIVATE attndiff_numeric attndiff_hip_on_host)
  target_link_options(${on_host} PRIVATE LINKER:-z,nodelete)
  target_compile_options(${on_host} PRIVATE -O2)
  attndiff_make_loadable(${on_host} cpu ${name})
endfunction()

attndiff_add_oracle(oracle oracle.hip)
attndiff_add_oracle(gradient_oracle attention_backward/gradient_oracle.hip)
