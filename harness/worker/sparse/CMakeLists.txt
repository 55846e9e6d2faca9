target_sources(attndiff_worker PRIVATE run_sparse.cpp)
