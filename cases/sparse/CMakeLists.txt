target_sources(attndiff_cases PRIVATE sparse_case.cpp)
