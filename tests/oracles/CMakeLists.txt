attndiff_add_tests(oracles
  SOURCES budget_test.cpp oracle_test.cpp row_bundles_test.cpp row_sample_test.cpp simd_test.cpp
    gpu_oracle_test.cpp mask_statistics_test.cpp gradient_oracle_test.cpp screen_test.cpp
    gpu_gradients_test.cpp
  LIBRARIES attndiff_oracles ${CMAKE_DL_LIBS})
add_dependencies(test_oracles attndiff_oracle_on_host attndiff_gradient_oracle_on_host)

get_property(levels GLOBAL PROPERTY ATTNDIFF_WIDE_LEVELS)
foreach(level IN LISTS levels)
  string(TOLOWER simd_${level} name)
  add_test(NAME ${name}_shares_no_code COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}"
    -DLEVEL=${level} -DSANITIZED=${ATTNDIFF_SANITIZE}
    "-DOBJECT=$<TARGET_OBJECTS:attndiff_${name}>"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/shares_no_code.cmake")
endforeach()
