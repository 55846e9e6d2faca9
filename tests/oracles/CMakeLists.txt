attndiff_add_tests(oracles
  SOURCES budget_test.cpp oracle_test.cpp row_sample_test.cpp LIBRARIES attndiff_oracles)

# For tests/python, which compares it with PyTorch and mpmath.
add_executable(dump_oracle dump_oracle.cpp)
target_link_libraries(dump_oracle PRIVATE attndiff_oracles)
