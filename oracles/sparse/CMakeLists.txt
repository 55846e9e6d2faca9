target_sources(attndiff_oracles PRIVATE
  indexer_oracle.cpp mla_oracle.cpp mla_screen.cpp top_k_rule.cpp)
