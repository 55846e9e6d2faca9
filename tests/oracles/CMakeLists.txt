attndiff_add_tests(oracles
  SOURCES budget_test.cpp oracle_test.cpp row_sample_test.cpp LIBRARIES attndiff_oracles)
