#pragma once

#include <map>
#include <vector>

#include "cases/layouts/memory_layout.hpp"
#include "oracles/budget.hpp"

namespace attndiff {

/// The true rows of one output, for a script that has no oracle. A slot is an index into the first
/// three dimensions of the output's tensor.
struct ExpectedRows {
  Output output = Output::out;
  int64_t channels = 0;
  std::vector<RowId> rows{};
  std::vector<RowId> slots{};
  std::vector<double> values{};
  std::vector<RowBudget> budgets{};
  std::vector<RowId> padding_slots{};  // which must hold zeros
  /// Without this promise, a zero may be left untouched.
  const char* promise_to_zero = nullptr;
};

inline std::vector<RowId> slots_in(const TokenMap& tokens, std::vector<RowId> rows) {
  std::map<std::pair<int64_t, int64_t>, TokenRun> runs;
  for (const TokenRun& run : tokens.runs) runs[{run.sequence, run.position}] = run;
  for (RowId& row : rows) {
    const TokenRun& run = std::prev(runs.upper_bound({row.sequence, row.query}))->second;
    row = {run.outer, row.head, run.slot + row.query - run.position};
  }
  return rows;
}

}  // namespace attndiff
