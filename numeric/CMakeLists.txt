add_library(attndiff_numeric INTERFACE)
target_link_libraries(attndiff_numeric INTERFACE attndiff_plugin)
target_include_directories(attndiff_numeric INTERFACE "${PROJECT_SOURCE_DIR}")
