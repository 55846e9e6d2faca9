add_library(attndiff_oracles STATIC
  budget.cpp eigen_oracle.cpp error_tally.cpp rounding.cpp row_bundles.cpp
  row_sample.cpp row_tiles.cpp telescope_oracle.cpp)
target_link_libraries(attndiff_oracles PUBLIC attndiff_cases PRIVATE attndiff_parallel Eigen3::Eigen)
add_subdirectory(simd)
add_subdirectory(sparse)
add_subdirectory(gpu)
