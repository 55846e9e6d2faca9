#   cmake -B build -DCMAKE_PREFIX_PATH=ATTNDIFF && cmake --build build
#   attndiff run smoke --impl build/libmine.so
cmake_minimum_required(VERSION 3.22)
set(MINE_LANGUAGE HIP CACHE STRING "HIP for an AMD GPU, CUDA for an NVIDIA GPU, or CXX for the CPU")
project(mine LANGUAGES CXX ${MINE_LANGUAGE})

find_package(attndiff 0.1 REQUIRED)

add_library(mine MODULE mine.hip)
set_source_files_properties(mine.hip PROPERTIES LANGUAGE ${MINE_LANGUAGE})
target_link_libraries(mine PRIVATE attndiff::plugin)

# Stand-ins for HIP's headers and runtime.
if(MINE_LANGUAGE STREQUAL "CUDA")
  target_link_libraries(mine PRIVATE attndiff::hip_on_cuda)
elseif(MINE_LANGUAGE STREQUAL "CXX")
  target_link_libraries(mine PRIVATE attndiff::hip_on_host)
endif()
