#   cmake -B build -DCMAKE_PREFIX_PATH=ATTNDIFF && cmake --build build
#   attndiff run smoke --impl build/libmine.so
cmake_minimum_required(VERSION 3.22)
project(mine LANGUAGES C)

find_package(attndiff 0.1 REQUIRED)

add_library(mine MODULE mine.c)
target_link_libraries(mine PRIVATE attndiff::plugin m)
