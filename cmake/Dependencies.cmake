# Third-party libraries. All are header-only or linked statically, so that the products run on a
# machine that has none of them.

find_package(Threads REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

find_path(YAML_CPP_HEADERS yaml-cpp/yaml.h REQUIRED)
find_library(YAML_CPP_ARCHIVE NAMES libyaml-cpp.a yaml-cpp REQUIRED)
add_library(attndiff_yaml_cpp INTERFACE)
target_include_directories(attndiff_yaml_cpp SYSTEM INTERFACE "${YAML_CPP_HEADERS}")
target_link_libraries(attndiff_yaml_cpp INTERFACE "${YAML_CPP_ARCHIVE}")
