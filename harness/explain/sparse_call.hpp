#pragma once

#include <optional>

#include "harness/explain/sample.hpp"
#include "oracles/sparse/mla_oracle.hpp"

namespace attndiff::explain {

/// What a sample of sparse attention came from. As a dense problem, each sampled query is a
/// sequence of its own.
struct SparseCall {
  SparseProblem problem;
  std::vector<QueryKeys> queries{};
};

/// The output of the stage `sparse_attention`, with nothing judged yet. Empty if there is none.
std::vector<Sample> take_sparse_samples(Implementation& implementation, const Case& c);

}  // namespace attndiff::explain
