attndiff_add_library(reports . store gate summary)
target_link_libraries(attndiff_reports PUBLIC attndiff_oracles attndiff_suites
  PRIVATE attndiff_rapidjson attndiff_utf8)
target_compile_definitions(attndiff_reports PUBLIC ATTNDIFF_VERSION="${PROJECT_VERSION}")
# These print and parse every line of a run.
if(NOT ATTNDIFF_SANITIZE)
  set_source_files_properties(store/json.cpp PROPERTIES COMPILE_OPTIONS -O2)
  set_source_files_properties(store/json_document.cpp PROPERTIES COMPILE_OPTIONS -O3)
endif()

add_subdirectory(formats)
