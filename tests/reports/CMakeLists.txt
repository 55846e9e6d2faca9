attndiff_add_tests(reports
  SOURCES json_document_test.cpp kernel_names_test.cpp result_line_test.cpp round_numbers_test.cpp
    separating_axes_test.cpp speed_limit_test.cpp stored_results_test.cpp terminal_text_test.cpp
  LIBRARIES attndiff_reports)
