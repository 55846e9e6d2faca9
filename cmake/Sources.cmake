# Sources are found by folder, so a new file needs no line here.

# attndiff_sources(RESULT FOLDER...): the .cpp files directly in each folder, which may be a pattern.
function(attndiff_sources result)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# attndiff_add_library(NAME FOLDER...): the static library attndiff_NAME of those files.
function(attndiff_add_library name)
  attndiff_sources(sources ${ARGN})
  add_library(attndiff_${name} STATIC ${sources})
endfunction()
