add_library(attndiff_reports STATIC
  bit_equality.cpp progress_bar.cpp result.cpp run_record.cpp run_store.cpp search_record.cpp
  comparison.cpp stored_run.cpp
  summary.cpp terminal_text.cpp verdict.cpp)
target_link_libraries(attndiff_reports
  PUBLIC attndiff_oracles PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_compile_definitions(attndiff_reports PUBLIC ATTNDIFF_VERSION="${PROJECT_VERSION}")
# Text handling gains nothing from -O3 but build time.
target_compile_options(attndiff_reports PRIVATE -O1)
