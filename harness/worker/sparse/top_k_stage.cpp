#include <sstream>

#include "harness/worker/sparse/place_text.hpp"
#include "harness/worker/sparse/stages.hpp"
#include "oracles/sparse/top_k_rule.hpp"

namespace attndiff {
namespace {

using Kind = SelectionVerdict::Kind;

std::string fault_text(const SparseProblem& problem, std::span<const float> logits,
                       std::span<const int32_t> list, const SelectionVerdict& verdict) {
  if (verdict.kind == Kind::too_few) {
    return "it chose " + counted(verdict.culprit, "row") + " and not " +
           with_commas(std::min(std::ssize(logits), std::ssize(list)));
  }
  const auto with_logit = [&](int64_t row) {
    std::ostringstream text;
    text.precision(7);
    text << rows_text(problem, row, row) << " with logit " << logits[row];
    return text.str();
  };
  if (verdict.kind == Kind::better_left_out) {
    return "it left out " + with_logit(verdict.culprit) + ", and chose " +
           with_logit(verdict.worst_chosen);
  }
  const int32_t row = list[verdict.culprit];
  const std::string entry = "entry " + with_commas(verdict.culprit);
  if (verdict.kind == Kind::repeated) return entry + " repeats " + rows_text(problem, row, row);
  if (static_cast<uint32_t>(row) == kPoison * 0x10001U) return entry + " was never written";
  return entry + " is " + std::to_string(row) + ", which is neither a visible row nor -1";
}

/// Of the chosen logits in any order, so that neither the order nor the choice among equals counts.
uint64_t hash_of_choice(std::span<const float> logits, std::span<const int32_t> list) {
  uint64_t hash = 0;
  for (const int32_t row : list)
    hash +=
        row >= 0 && row < std::ssize(logits) ? hash_at(1, bits_of(logits[row])) : hash_at(2, row);
  return hash;
}

ErrorTally tally_of(const SparseProblem& problem, const std::vector<SelectionVerdict>& verdicts) {
  ErrorTally tally;
  for (int64_t token = 0; token < problem.tokens(); ++token) {
    ErrorTally one;
    one.rows = 1;
    one.budget_ratio = one.drift_ratio = verdicts[token].ratio;
    one.worst_row = problem.queries[token].row();
    if (verdicts[token].kind != Kind::sound) one.over_budget.add(one.worst_row);
    tally.merge(one);
  }
  return tally;
}

}  // namespace

PluginNotes run_top_k(const SparseRig& rig, const std::vector<float>& logits,
                      std::vector<int32_t>& lists) {
  const SparseProblem& problem = rig.problem;
  const int64_t columns = rig.logit_columns();
  const int64_t width = problem.list_width;
  StageCall stage(rig, "top_k", run_top_k_alone);
  stage.add_floats("logits", {problem.tokens(), columns}, logits);
  stage.add_per_token("row_lens", &SparseQuery::rows);
  const size_t buffer =
      stage.call().add_output("indices", Format::int32, {problem.tokens(), width});
  const auto visible = [&](int64_t token) {
    return row_of(logits, token, columns).first(problem.queries[token].rows);
  };

  // Reruns may choose otherwise, so each is judged until one is wrong.
  ErrorTally& tally = rig.reply.scan.screened;
  std::string fault;
  PluginNotes notes = stage.run([&](bool first) {
    const std::span output(stage.output<int32_t>(buffer), problem.tokens() * width);
    std::vector<uint64_t> hashes(problem.tokens());
    std::vector<SelectionVerdict> verdicts(problem.tokens());
    for_each_index(problem.tokens(), [&](int64_t token) {
      hashes[token] = hash_of_choice(visible(token), row_of(output, token, width));
      verdicts[token] = judge_selection(visible(token), row_of(output, token, width),
                                        near_tie(rig.bench.rounding));
    });
    if (first) lists.assign(output.begin(), output.end());
    const ErrorTally found = tally_of(problem, verdicts);
    if (first || found.budget_ratio > tally.budget_ratio) tally = found;
    if (fault.empty() && found.over_budget.count > 0) {
      const int64_t token = problem.token_of(found.worst_row);
      fault = "top-k is wrong for " + with_commas(found.over_budget.count) + " of " +
              counted(problem.tokens(), "token") + "; in " + query_text(problem.queries[token]) +
              ", " +
              fault_text(problem, visible(token), row_of(output, token, width), verdicts[token]);
    }
    uint64_t hash = 0;
    for (const uint64_t part : hashes) hash = hash_at(hash, part);
    return hash;
  });
  rig.reply.checks.push_back({"top_k", fault});
  return notes;
}

}  // namespace attndiff
