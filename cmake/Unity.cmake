# Compiles the sources that a target has in one folder as one unit. Their headers and templates are
# then compiled once, which halves a first build. So a name that is local to a file must be unique
# in its folder. A source with compile options of its own is still compiled alone.

option(ATTNDIFF_UNITY "Compile each folder's sources as one unit" ON)

function(attndiff_join_by_folder directory)
  get_directory_property(targets DIRECTORY "${directory}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "UTILITY|INTERFACE")
      continue()
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${directory}" NORMALIZE)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
      string(MAKE_C_IDENTIFIER "${folder}" group)
      get_source_file_property(generated "${source}" DIRECTORY "${directory}" GENERATED)
      if(NOT generated)
        set_source_files_properties("${source}" DIRECTORY "${directory}"
          PROPERTIES UNITY_GROUP ${group})
      endif()
    endforeach()
  endforeach()
  get_directory_property(children DIRECTORY "${directory}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    attndiff_join_by_folder("${child}")
  endforeach()
endfunction()

if(ATTNDIFF_UNITY)
  attndiff_join_by_folder("${PROJECT_SOURCE_DIR}")
endif()
