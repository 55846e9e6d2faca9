# Two libraries, so that a worker needs no YAML.
add_library(attndiff_cases STATIC
  axis.cpp axis_table.cpp case.cpp case_faults.cpp memory_layout.cpp problem.cpp
  paths.cpp sequence_lengths.cpp side_inputs.cpp tensor_layout.cpp text.cpp)
target_link_libraries(attndiff_cases PUBLIC attndiff_numeric)
add_subdirectory(activations)
add_subdirectory(sparse)

add_library(attndiff_suites STATIC
  suite/case_list.cpp suite/coverage.cpp suite/expand.cpp suite/quick_part.cpp
  suite/case_cost.cpp suite/case_filter.cpp suite/shard_part.cpp suite/suite.cpp suite/value_set.cpp
  suite/digit_groups.cpp suite/exclusions.cpp yaml_parser.cpp yaml_tree.cpp)
target_link_libraries(attndiff_suites PUBLIC attndiff_cases PRIVATE attndiff_yaml_cpp)

add_library(attndiff_schema OBJECT suite/schema.cpp)
target_link_libraries(attndiff_schema PRIVATE attndiff_cases nlohmann_json::nlohmann_json)
# It runs once, and JSON is slow to optimise.
target_compile_options(attndiff_schema PRIVATE -O0)
target_sources(attndiff_suites PRIVATE $<TARGET_OBJECTS:attndiff_schema>)
