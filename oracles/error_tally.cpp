#include "oracles/error_tally.hpp"

#include <stdexcept>

#include "cases/text.hpp"
#include "oracles/judge_row.hpp"

namespace attndiff {

std::string RowSpan::place_text() const {
  const auto part = [&](const std::string& one, const std::string& several,
                        int64_t RowId::*coordinate) {
    const std::string first = std::to_string(least.*coordinate);
    return least.*coordinate == most.*coordinate
               ? one + first
               : several + first + ".." + std::to_string(most.*coordinate);
  };
  const OutputKind& kind = kind_of(least.output);
  std::vector<std::string> parts;
  if (least.output != Output::out) parts.emplace_back(kind.name);
  if (!kind.position.empty()) parts.push_back(part("sequence ", "sequences ", &RowId::sequence));
  parts.push_back(part("head ", "heads ", &RowId::head));
  if (!kind.position.empty()) {
    parts.push_back(
        part(std::string(kind.position) + " ", std::string(kind.positions) + " ", &RowId::query));
  }
  std::vector<std::string> later;
  for (size_t i = 0; i < kOutputKinds.size(); ++i) {
    if ((later_outputs >> i & 1) != 0) later.emplace_back(kOutputKinds[i].name);
  }
  if (later.empty()) return join(parts, ", ");
  const std::string last = later.back();
  later.pop_back();
  return join(parts, ", ") + "; also in " + (later.empty() ? "" : join(later, ", ") + " and ") +
         last;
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
