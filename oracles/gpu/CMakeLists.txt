attndiff_add_gpu_library(oracle SOURCES oracle.hip)

# The same source on the CPU, which shows that it is right at both wave sizes.
add_library(attndiff_oracle_on_host MODULE oracle.hip)
set_source_files_properties(oracle.hip PROPERTIES LANGUAGE CXX)
target_link_libraries(attndiff_oracle_on_host PRIVATE attndiff_numeric attndiff_hip_on_host)
target_link_options(attndiff_oracle_on_host PRIVATE LINKER:-z,nodelete)
target_compile_options(attndiff_oracle_on_host PRIVATE -O2)
attndiff_make_loadable(attndiff_oracle_on_host cpu oracle)
