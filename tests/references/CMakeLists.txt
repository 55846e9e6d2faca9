# Programs through which the Python tests beside them reach the oracle and the number formats.
foreach(program convert_format dump_oracle feed_oracle)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE attndiff_oracles)
  target_compile_options(${program} PRIVATE ${ATTNDIFF_LIGHT_OPTIMISATION})
endforeach()
