# Sources are found by folder, so a new file needs no line here.
#
# Each target is compiled as one unit, since most of a file's time goes on the headers and templates
# that it shares with its neighbours. So a name that is local to a file must be unique in its target.
# A source with compile options of its own is still compiled alone.

option(ATTNDIFF_UNITY "Compile each target's sources as one unit" ON)
set(CMAKE_UNITY_BUILD ${ATTNDIFF_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# Otherwise Make compiles a library only after those that it links, and so one unit at a time.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

# attndiff_sources(RESULT FOLDER...): the .cpp files directly in each folder, which may be a pattern.
function(attndiff_sources result)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  list(TRANSFORM sources REPLACE "/\\./" /)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# attndiff_add_library(NAME FOLDER... [EXCEPT FOLDER...] [HOT FILE...] [OPTIMISATION FLAG])
#
# The static library attndiff_NAME of the files in those folders. It is optimised lightly, or as
# FLAG says, but for the HOT files, whose loops visit every element of a tensor. Those make a second
# unit, which is optimised as the build type says.
function(attndiff_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" OPTIMISATION "EXCEPT;HOT")
  set(target attndiff_${name})
  attndiff_sources(sources ${arg_UNPARSED_ARGUMENTS})
  if(arg_EXCEPT)
    attndiff_sources(left_out ${arg_EXCEPT})
    list(REMOVE_ITEM sources ${left_out})
  endif()
  if(arg_HOT)
    list(TRANSFORM arg_HOT PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
    list(REMOVE_ITEM sources ${arg_HOT})
    add_library(${target}_hot OBJECT ${arg_HOT})
    target_include_directories(${target}_hot PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    list(PREPEND sources $<TARGET_OBJECTS:${target}_hot>)
  endif()
  add_library(${target} STATIC ${sources})
  if(NOT arg_OPTIMISATION)
    set(arg_OPTIMISATION ${ATTNDIFF_LIGHT_OPTIMISATION})
  endif()
  target_compile_options(${target} PRIVATE ${arg_OPTIMISATION})
endfunction()
