attndiff_add_library(reports . store gate summary)
target_link_libraries(attndiff_reports
  PUBLIC attndiff_oracles attndiff_suites nlohmann_json::nlohmann_json
  PRIVATE attndiff_parallel attndiff_utf8 fmt::fmt-header-only)
target_compile_definitions(attndiff_reports PUBLIC ATTNDIFF_VERSION="${PROJECT_VERSION}")
# Text handling gains nothing from -O3 but build time.
target_compile_options(attndiff_reports PRIVATE ${ATTNDIFF_LIGHT_OPTIMISATION})
# This one parses and prints every line of a run.
if(NOT ATTNDIFF_SANITIZE)
  set_source_files_properties(store/json.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()

add_subdirectory(formats)
