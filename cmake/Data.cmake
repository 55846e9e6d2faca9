# Copies the shipped suites, configs, schema, CI templates and Python files beside the program.

function(attndiff_copy_data from to)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/${from}/" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/${from}" ${patterns})
  foreach(file IN LISTS files)
    set(source "${PROJECT_SOURCE_DIR}/${from}/${file}")
    set(copy "${ATTNDIFF_DATA_DIR}/${to}/${file}")
    add_custom_command(OUTPUT "${copy}" DEPENDS "${source}" VERBATIM
      COMMAND "${CMAKE_COMMAND}" -E copy "${source}" "${copy}")
    list(APPEND ATTNDIFF_DATA_FILES "${copy}")
  endforeach()
  set(ATTNDIFF_DATA_FILES "${ATTNDIFF_DATA_FILES}" PARENT_SCOPE)
endfunction()

attndiff_copy_data(configs . *.yaml *.yml *.json *.sh)
attndiff_copy_data(python python *.py)
attndiff_copy_data(kernels/adapters adapters *.py)
add_custom_target(attndiff_data ALL DEPENDS ${ATTNDIFF_DATA_FILES})

# A copy whose source is gone would still be listed, loaded and installed.
foreach(copy IN LISTS ATTNDIFF_COPIED_BEFORE)
  if(NOT copy IN_LIST ATTNDIFF_DATA_FILES)
    file(REMOVE "${copy}")
  endif()
endforeach()
set(ATTNDIFF_COPIED_BEFORE "${ATTNDIFF_DATA_FILES}" CACHE INTERNAL "")
