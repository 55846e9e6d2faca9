#pragma once

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline Guesses sinks_first_query_only(const Sample& s, size_t /*row*/) {
  return guess_if(!s.problem.sinks.empty(), "only a sequence's first query gets the sink",
                  [](Model& m) {
                    m.problem.sinks.clear();
                    m.add_empty_key([&truth = m.sample.problem](const RowId& row) {
                      return row.query == 0 ? truth.sink_of(row.head) : kHiddenScore;
                    });
                  });
}

inline constexpr Hypothesis kSinksFirstQueryOnly{"sinks-first-query-only", sinks_first_query_only};

}  // namespace attndiff::explain
