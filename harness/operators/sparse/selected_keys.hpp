#pragma once

#include "harness/operators/reference.hpp"
#include "oracles/sparse/mla_oracle.hpp"

namespace attndiff {

/// What sampled queries of sparse attention read.
struct SelectedKeys final : GatheredKeys {
  explicit SelectedKeys(SparseProblem of) : problem(std::move(of)) {}

  InputSource source() const override { return mla_source(problem, queries); }
  int64_t rows_in_case() const override { return problem.tokens() * problem.heads; }

  RowId row_in_case(const RowId& row) const override {
    return problem.queries[queries[row.sequence].token].row(row.head);
  }

  SparseProblem problem;
  std::vector<QueryKeys> queries;
};

}  // namespace attndiff
