add_subdirectory(worker)

add_library(attndiff_harness STATIC
  checks/cost_cliffs.cpp checks/option_effects.cpp driver/speed_watch.cpp
  checks/evidence.cpp checks/output_checks.cpp checks/promise_checks.cpp checks/reference.cpp
  driver/child_process.cpp driver/environment.cpp driver/gpu_probe.cpp driver/implementation.cpp
  driver/implementation_config.cpp driver/installation.cpp driver/interruption.cpp driver/judge.cpp
  driver/lineup.cpp driver/repro_command.cpp driver/suite_file.cpp driver/sweep.cpp
  driver/config_secrets.cpp driver/launcher.cpp driver/seeded_config.cpp driver/worker_process.cpp
  search/bisection.cpp search/case_probes.cpp search/failure_search.cpp search/grids.cpp
  search/mixed_region.cpp search/periodic_pattern.cpp search/prober.cpp search/region_map.cpp
  search/retry_log.cpp search/threshold_search.cpp)
target_sources(attndiff_harness PRIVATE
  checks/agreement.cpp driver/gpu_oracle.cpp driver/gpu_reference.cpp driver/oracle_trial.cpp)
target_sources(attndiff_harness PRIVATE
  driver/case_condition.cpp driver/crowding.cpp driver/declared_rounding.cpp driver/lanes.cpp
  driver/out_of_memory.cpp)
configure_file(driver/on-gpu.sh "${ATTNDIFF_LIB_DIR}/on-gpu.sh" COPYONLY)
target_link_libraries(attndiff_harness
  PUBLIC attndiff_protocol attndiff_reports attndiff_suites
  PRIVATE attndiff_parallel fmt::fmt-header-only Threads::Threads)

add_subdirectory(checks/sparse)
add_subdirectory(explain)
add_subdirectory(selftest)

add_subdirectory(needle)

add_executable(attndiff
  cli/bisect_command.cpp cli/doctor_command.cpp cli/list_command.cpp cli/main.cpp cli/plan.cpp
  cli/compare_command.cpp cli/gate.cpp cli/output.cpp cli/planned_record.cpp cli/report_command.cpp
  cli/explain_command.cpp cli/explain_subject.cpp
  cli/run_command.cpp cli/schema_command.cpp cli/session.cpp)
target_sources(attndiff PRIVATE
  cli/device_flag.cpp cli/merge_command.cpp cli/shard_flag.cpp cli/sweep_ending.cpp)
target_sources(attndiff PRIVATE cli/needle_command.cpp cli/needle_flags.cpp cli/needle_plan.cpp)
target_link_libraries(attndiff PRIVATE attndiff_needle)
target_link_libraries(attndiff
  PRIVATE attndiff_explain attndiff_formats attndiff_harness CLI11::CLI11 fmt::fmt-header-only)
target_sources(attndiff PRIVATE cli/selftest_command.cpp)
target_link_libraries(attndiff PRIVATE attndiff_selftest attndiff_parallel)
set_target_properties(attndiff PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(attndiff attndiff_worker_host)

# Neither holds a hot loop, and -O3 would double their build time.
target_compile_options(attndiff_harness PRIVATE ${ATTNDIFF_LIGHT_OPTIMISATION})
target_compile_options(attndiff PRIVATE ${ATTNDIFF_LIGHT_OPTIMISATION})
