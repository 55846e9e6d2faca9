target_sources(attndiff_cases PRIVATE
  indexer_inputs.cpp mla_inputs.cpp page_pool.cpp sparse_case.cpp sparse_problem.cpp
  stage_inputs.cpp)
