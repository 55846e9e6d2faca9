# Two libraries, so that a worker needs no YAML.
attndiff_sources(sources . *)
list(FILTER sources EXCLUDE REGEX "/suite/[^/]+$")
add_library(attndiff_cases STATIC ${sources})
target_link_libraries(attndiff_cases PUBLIC attndiff_numeric PRIVATE nlohmann_json::nlohmann_json)

attndiff_add_library(suites suite)
target_link_libraries(attndiff_suites
  PUBLIC attndiff_cases PRIVATE attndiff_yaml_cpp nlohmann_json::nlohmann_json)

# They run once, and JSON is slow to optimise.
set_source_files_properties(activations/safetensors.cpp suite/schema.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
