#include "cases/attention/dropout_case.hpp"

#include <algorithm>

#include "cases/text.hpp"

namespace attndiff {
namespace {

constexpr int64_t kMostDropoutKeys = 4096;
constexpr int64_t kMostDropoutWeights = int64_t{1} << 25;
/// A mask's rows are stored in words of this many.
constexpr int64_t kLeastKeysCounted = 64;
/// Beside scores of zero, a sink this low takes no share.
constexpr float kIdleSink = -100;

}  // namespace

std::optional<CaseFault> find_dropout_fault(const Case& c) {
  if (c.dropout == 0) return std::nullopt;
  if (is_quantised(kv_format(c)) || c.q_dtype || c.out_dtype || c.v_in_k) {
    return CaseFault{{"dropout", "kv_dtype", "q_dtype", "out_dtype", "v_in_k"},
                     "dropout takes no quantised tensor, and no v_in_k"};
  }
  if (c.nan != NanIn::none) {
    return CaseFault{{"dropout", "nan"},
                     "nan cannot be combined with dropout, which may or may not hide it"};
  }
  if (c.mode == Mode::graph) {
    return CaseFault{{"dropout", "mode"},
                     "dropout cannot be judged in a graph, whose every replay may draw a new mask"};
  }
  const double weights = static_cast<double>(c.batch * heads_on_rank(c)) *
                         static_cast<double>(query_length(c)) *
                         static_cast<double>(std::max(c.kv_len, kLeastKeysCounted));
  if (c.kv_len <= kMostDropoutKeys && weights <= kMostDropoutWeights) return std::nullopt;
  return CaseFault{{"dropout", "kv_len", "q_len", "heads", "batch"},
                   "dropout's mask is read from the kernel weight by weight, so it takes at most " +
                       counted(kMostDropoutKeys, "key") + ", and " +
                       with_commas(kMostDropoutWeights) + " in batch x heads x q_len x kv_len"};
}

Problem mask_probe(Problem problem, int64_t first_key) {
  problem.inputs.probe = {.value = kMaskProbeValue,
                          .first = first_key,
                          .width = 1,
                          .positions = 0,
                          .levels_scores = true};
  std::ranges::fill(problem.sinks, kIdleSink);
  std::ranges::fill(problem.alibi_slopes, 0.0F);
  return problem;
}

}  // namespace attndiff
