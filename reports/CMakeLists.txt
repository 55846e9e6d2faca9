attndiff_add_library(reports . store gate summary)
target_link_libraries(attndiff_reports
  PUBLIC attndiff_oracles attndiff_suites
  PRIVATE attndiff_parallel fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_compile_definitions(attndiff_reports PUBLIC ATTNDIFF_VERSION="${PROJECT_VERSION}")
# Text handling gains nothing from -O3 but build time.
target_compile_options(attndiff_reports PRIVATE ${ATTNDIFF_LIGHT_OPTIMISATION})
# This one reads every line of a run.
if(NOT ATTNDIFF_SANITIZE)
  set_source_files_properties(store/stored_run.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()

add_subdirectory(formats)
