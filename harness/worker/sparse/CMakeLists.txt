target_sources(attndiff_worker PRIVATE
  attention_stage.cpp indexer_stage.cpp run_sparse.cpp stage_call.cpp top_k_stage.cpp)
