// Where a sparse fault lies, in words.
#pragma once

#include <string>

#include "cases/sparse/sparse_problem.hpp"
#include "cases/text.hpp"

namespace attndiff {

/// "row 1,024 (tokens 4,096..4,099)", or "rows 7..9" where a row is a token.
inline std::string rows_text(const SparseProblem& problem, int64_t first, int64_t last) {
  const auto span = [](const std::string& noun, int64_t from, int64_t to) {
    return from == to ? noun + " " + with_commas(from)
                      : noun + "s " + with_commas(from) + ".." + with_commas(to);
  };
  if (problem.ratio == 1) return span("row", first, last);
  return span("row", first, last) + " (" +
         span("token", first * problem.ratio, (last + 1) * problem.ratio - 1) + ")";
}

/// "sequence 0, query 5, which sees 1,025 rows"
inline std::string query_text(const SparseQuery& query) {
  return "sequence " + std::to_string(query.sequence) + ", query " + std::to_string(query.index) +
         ", which sees " + counted(query.rows, "row");
}

}  // namespace attndiff
