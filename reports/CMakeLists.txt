attndiff_add_library(reports . store gate summary)
target_link_libraries(attndiff_reports PUBLIC attndiff_oracles attndiff_suites PRIVATE attndiff_utf8)
target_compile_definitions(attndiff_reports PUBLIC ATTNDIFF_VERSION="${PROJECT_VERSION}")
# This one parses and prints every line of a run.
if(NOT ATTNDIFF_SANITIZE)
  set_source_files_properties(store/json.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()

add_subdirectory(formats)
