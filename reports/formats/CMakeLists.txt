# The scripts share one scope, and run in this order.
set(scripts elements data dimensions filters overview chart_scales chart_panel chart heat_map
  grid location bit_matrix result_list main)
set(styles page figures)
set(page "${CMAKE_CURRENT_SOURCE_DIR}/page")
list(TRANSFORM scripts REPLACE ".+" "${page}/\\0.js")
list(TRANSFORM styles REPLACE ".+" "${page}/\\0.css")
add_custom_command(OUTPUT page.cpp VERBATIM
  DEPENDS embed_page.cmake "${page}/page.html" ${styles} ${scripts}
  COMMAND "${CMAKE_COMMAND}" "-DPAGE=${page}/page.html" "-DSTYLES=${styles}" "-DSCRIPTS=${scripts}"
    -DOUTPUT=page.cpp -P "${CMAKE_CURRENT_SOURCE_DIR}/embed_page.cmake")

attndiff_add_library(formats .)
target_sources(attndiff_formats PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/page.cpp")
target_link_libraries(attndiff_formats PUBLIC attndiff_reports)
