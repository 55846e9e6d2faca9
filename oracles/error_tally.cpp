#include "oracles/error_tally.hpp"

#include <stdexcept>

#include "oracles/judge_row.hpp"

namespace attndiff {

std::string RowSpan::place_text() const {
  const auto part = [&](const char* one, const char* several, int64_t RowId::*coordinate) {
    const std::string first = std::to_string(least.*coordinate);
    return least.*coordinate == most.*coordinate
               ? one + first
               : several + first + ".." + std::to_string(most.*coordinate);
  };
  return part("sequence ", "sequences ", &RowId::sequence) +
         part(", head ", ", heads ", &RowId::head) + part(", query ", ", queries ", &RowId::query);
}

void ErrorTally::judge(const Problem& problem, const RowId& row, std::span<const float> actual,
                       std::span<const double> truth, RowStats stats, const Method& method) {
  if (std::ssize(truth) != problem.v_head_dim || actual.size() < truth.size())
    throw std::logic_error("a row is not as wide as its problem says");
  const float* lse = actual.size() > truth.size() ? &actual.back() : nullptr;
  judge_row(problem, row, {Format::fp32, actual.data(), lse}, truth, stats, method, *this);
}

double ErrorTally::rel_l2() const {
  return squared_error == 0 ? 0 : std::sqrt(squared_error / squared_truth);
}

}  // namespace attndiff
