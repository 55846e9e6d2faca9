add_library(attndiff_reports STATIC
  bit_equality.cpp progress_bar.cpp result.cpp run_record.cpp run_store.cpp search_record.cpp
  summary.cpp terminal_text.cpp verdict.cpp
  axis_condition.cpp round_numbers.cpp search_coverage.cpp search_findings.cpp search_text.cpp
  earlier_results.cpp separating_axes.cpp shard_set.cpp
  never_tested.cpp obstacles.cpp whole_file.cpp
  change_rules.cpp compare_runs.cpp comparison.cpp comparison_text.cpp releases.cpp result_index.cpp
  run_differences.cpp stored_run.cpp thresholds.cpp waiver_file.cpp waivers.cpp)
target_sources(attndiff_reports PRIVATE
  needle_baseline.cpp needle_json.cpp needle_record.cpp needle_speed.cpp needle_text.cpp)
target_link_libraries(attndiff_reports
  PUBLIC attndiff_oracles attndiff_suites
  PRIVATE attndiff_parallel fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_compile_definitions(attndiff_reports PUBLIC ATTNDIFF_VERSION="${PROJECT_VERSION}")
# Text handling gains nothing from -O3 but build time.
target_compile_options(attndiff_reports PRIVATE ${ATTNDIFF_LIGHT_OPTIMISATION})
# This one reads every line of a run.
if(NOT ATTNDIFF_SANITIZE)
  set_source_files_properties(stored_run.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()

add_subdirectory(formats)
