target_sources(attndiff_worker PRIVATE
  appended_token.cpp attention_rig.cpp call_options.cpp call_output.cpp execution.cpp invariants.cpp
  kv_cache.cpp run_attention.cpp run_cache_step.cpp step_rig.cpp token_tensor.cpp)
