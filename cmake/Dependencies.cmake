# Third-party libraries. All are header-only or linked statically, so that the products run on a
# machine that has none of them.
#
# The Debian names of whatever is missing go to missing-packages.txt in the build folder. The
# scripts unpack those into .deps/libraries, which is searched after the system's folders.

list(APPEND CMAKE_SYSTEM_PREFIX_PATH "${PROJECT_SOURCE_DIR}/.deps/libraries/usr")
if(NOT CMAKE_LIBRARY_ARCHITECTURE)
  # CMake cannot work this out for a compiler whose path holds a space.
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-multiarch ERROR_QUIET
                  OUTPUT_VARIABLE CMAKE_LIBRARY_ARCHITECTURE OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

set(missing_packages "")
macro(attndiff_require found debian_package)
  if(NOT ${found})
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

find_package(Threads REQUIRED)

find_package(Eigen3 QUIET NO_MODULE)
attndiff_require(Eigen3_FOUND libeigen3-dev)

find_package(nlohmann_json QUIET)
attndiff_require(nlohmann_json_FOUND nlohmann-json3-dev)

find_package(CLI11 QUIET)
attndiff_require(CLI11_FOUND libcli11-dev)

# The CMake packages of fmt and yaml-cpp insist on shared libraries that we do not use.
find_path(FMT_HEADERS fmt/format.h)
attndiff_require(FMT_HEADERS libfmt-dev)

find_path(UTF8_HEADERS utf8/unchecked.h PATH_SUFFIXES utf8cpp)
attndiff_require(UTF8_HEADERS libutfcpp-dev)

find_path(RAPIDJSON_HEADERS rapidjson/reader.h)
attndiff_require(RAPIDJSON_HEADERS rapidjson-dev)

# Where a distribution ships no static yaml-cpp, the shared one serves.
find_path(YAML_CPP_HEADERS yaml-cpp/yaml.h)
find_library(YAML_CPP_ARCHIVE NAMES libyaml-cpp.a yaml-cpp)
attndiff_require(YAML_CPP_HEADERS libyaml-cpp-dev)
attndiff_require(YAML_CPP_ARCHIVE libyaml-cpp-dev)

if(ATTNDIFF_TESTS)
  find_package(Catch2 QUIET)
  attndiff_require(Catch2_FOUND catch2)
endif()

list(REMOVE_DUPLICATES missing_packages)
list(JOIN missing_packages " " missing_packages)
file(WRITE "${PROJECT_BINARY_DIR}/missing-packages.txt" "${missing_packages}\n")
# Under pip there is no script around CMake to fetch them.
if(missing_packages AND SKBUILD AND NOT fetched_packages)
  separate_arguments(fetched_packages UNIX_COMMAND "${missing_packages}")
  execute_process(COMMAND bash "${PROJECT_SOURCE_DIR}/scripts/fetch-libraries" ${fetched_packages})
  include("${CMAKE_CURRENT_LIST_FILE}")
  return()
endif()
if(missing_packages)
  message(FATAL_ERROR "Missing libraries. scripts/attndiff and scripts/test fetch them without "
                      "root, or run: sudo apt-get install ${missing_packages}")
endif()

add_library(attndiff_utf8 INTERFACE)
target_include_directories(attndiff_utf8 SYSTEM INTERFACE "${UTF8_HEADERS}")

add_library(attndiff_rapidjson INTERFACE)
target_include_directories(attndiff_rapidjson SYSTEM INTERFACE "${RAPIDJSON_HEADERS}")

add_library(attndiff_yaml_cpp INTERFACE)
target_include_directories(attndiff_yaml_cpp SYSTEM INTERFACE "${YAML_CPP_HEADERS}")
target_link_libraries(attndiff_yaml_cpp INTERFACE "${YAML_CPP_ARCHIVE}")

# ccache fails outright where it cannot write its cache, as in a container with no home folder.
find_program(ATTNDIFF_CCACHE ccache DOC "Compiler cache; OFF for none")
if(ATTNDIFF_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(probe "${PROJECT_BINARY_DIR}/CMakeFiles/ccache_probe.cpp")
  file(WRITE "${probe}" "")
  execute_process(COMMAND "${ATTNDIFF_CCACHE}" "${CMAKE_CXX_COMPILER}" -c "${probe}" -o "${probe}.o"
                  RESULT_VARIABLE ccache_status OUTPUT_QUIET ERROR_QUIET)
  if(ccache_status EQUAL 0)
    # With relative paths, another copy of the sources, such as pip's, finds the same entries.
    set(ATTNDIFF_CCACHE_COMMAND "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${ATTNDIFF_CCACHE}")
    set(CMAKE_CXX_COMPILER_LAUNCHER env ${ATTNDIFF_CCACHE_COMMAND})
  endif()
endif()

add_library(attndiff_fmt STATIC cmake/fmt.cpp)
target_include_directories(attndiff_fmt SYSTEM PUBLIC "${FMT_HEADERS}")
target_compile_options(attndiff_fmt PRIVATE ${ATTNDIFF_LIGHT_OPTIMISATION})
