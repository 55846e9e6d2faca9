target_sources(attndiff_harness PRIVATE examine_sparse.cpp logit_check.cpp)
