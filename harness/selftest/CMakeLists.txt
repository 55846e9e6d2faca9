add_library(attndiff_selftest STATIC
  common_rules.cpp fault_trials.cpp honest_trials.cpp ledger.cpp naive_attention.cpp probes.cpp
  scorecard.cpp selftest.cpp)
target_link_libraries(attndiff_selftest
  PUBLIC attndiff_harness PRIVATE attndiff_parallel fmt::fmt-header-only Threads::Threads)
target_compile_options(attndiff_selftest PRIVATE ${ATTNDIFF_LIGHT_OPTIMISATION})
