add_library(plain_sparse MODULE plain_plugin.cpp)
target_include_directories(plain_sparse PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(plain_sparse PRIVATE attndiff_plugin)
target_compile_options(plain_sparse PRIVATE -O1)
