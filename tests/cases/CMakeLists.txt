attndiff_add_tests(cases
  SOURCES case_test.cpp inputs_test.cpp memory_layout_test.cpp suite_test.cpp
  LIBRARIES attndiff_suites)
target_sources(test_cases PRIVATE case_list_test.cpp side_inputs_test.cpp)
