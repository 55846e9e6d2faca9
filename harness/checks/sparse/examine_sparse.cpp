#include "harness/checks/sparse/examine_sparse.hpp"

#include <algorithm>

#include "harness/checks/output_checks.hpp"
#include "harness/checks/sparse/logit_check.hpp"
#include "oracles/row_sample.hpp"
#include "oracles/sparse/mla_oracle.hpp"

namespace attndiff {
namespace {

/// Judged in the call with other contents.
constexpr int64_t kOtherQueries = 8;

/// As many as take the oracles about 0.1 s of one core, within these limits.
int64_t affordable_queries(const SparseProblem& problem) {
  constexpr int64_t kProducts = int64_t{1} << 29;
  constexpr int64_t kLeast = 12;
  constexpr int64_t kMost = 256;
  // Generating a record costs as much as some 32 heads reading it do.
  const int64_t keys = std::min(problem.list_width, problem.most_rows) + problem.window;
  const int64_t products =
      (problem.stages.indexer ? problem.most_rows * problem.index_heads * problem.index_dim : 0) +
      (problem.stages.attention ? keys * 2 * problem.key_channels() * (problem.heads + 32) : 0);
  return std::clamp(kProducts / (products + 1), kLeast, kMost);
}

/// Every head of a chosen query is judged. The worker judges all of top-k by itself.
std::vector<RowId> chosen_queries(const SparseProblem& problem, RowChoice rows) {
  if (!problem.stages.indexer && !problem.stages.attention) return {};
  Problem tokens;
  tokens.sequences = problem.sequences;
  tokens.heads = tokens.kv_heads = 1;
  tokens.mask.window = problem.window;
  tokens.inputs.seed = problem.seed;
  const int64_t rows_in_query = problem.stages.attention ? problem.heads : 1;
  return sample_rows(tokens, rows ? (*rows - 1) / rows_in_query + 1 : affordable_queries(problem));
}

ErrorTally check_attention(const SparseProblem& problem, const Method& method, bool with_lse,
                           std::span<const SampledQuery> samples) {
  std::vector<SelectingQuery> queries;
  for (const SampledQuery& sample : samples) queries.push_back({sample.token, sample.list});
  const auto [dense, truth] = mla_oracle(problem, queries);
  const int64_t width = SparseProblem::kValueChannels + (with_lse ? 1 : 0);
  ErrorTally errors;
  size_t row = 0;
  for (const SampledQuery& sample : samples) {
    if (std::ssize(sample.values) != problem.heads * width)
      throw std::runtime_error("a worker sent back the wrong number of rows");
    for (int64_t head = 0; head < problem.heads; ++head, ++row) {
      errors.judge(dense, problem.queries[sample.token].row(head),
                   std::span(sample.values).subspan(head * width, width), truth.output(row),
                   truth.stats[row], method);
    }
  }
  return errors;
}

/// The stages' numbers have different units, so the relative L2 is that of the last that has any.
void merge_stage(ErrorTally& all, const ErrorTally& stage) {
  if (stage.squared_truth + stage.squared_error > 0) all.squared_error = all.squared_truth = 0;
  all.merge(stage);
}

void add_reply(const Case& c, const SparseProblem& problem, Rounding rounding,
               const RunReply& reply, Evidence& evidence) {
  std::vector<SampledQuery> logits;
  std::vector<SampledQuery> outputs;
  for (std::span<const float> stream = reply.values; !stream.empty();) {
    SampledQuery sample = SampledQuery::take(stream);
    (sample.stage == SampledQuery::Stage::indexer ? logits : outputs).push_back(std::move(sample));
  }
  ErrorTally errors;
  int64_t rows = 0;
  if (!logits.empty()) {
    const LogitFindings findings = check_logits(problem, rounding, logits);
    evidence.add_check({"indexer", findings.fault});
    errors = findings.errors;
    rows += problem.tokens();
  }
  if (reply.scan.screened.rows > 0) errors.merge(reply.scan.screened);
  rows += reply.scan.screened.rows;
  for (const WorkerCheck& check : reply.checks) evidence.add_check(check);
  if (!outputs.empty()) {
    merge_stage(errors, check_attention(problem, method_of(rounding, c, reply.splits), c.lse != 0,
                                        outputs));
    rows += problem.tokens() * problem.heads;
    // The other stages' checks name them.
    if (holds(c.op, Operator::sparse_chain)) evidence.stage = "sparse_attention";
  }
  evidence.add(rows, reply, errors);
  evidence.stage.clear();
}

}  // namespace

Evidence examine_sparse(const Case& c, Rounding rounding, RowChoice rows, const RunInWorker& run) {
  Evidence evidence;
  for (int64_t index = 0; index < sparse_problem_count(c); ++index) {
    const SparseProblem problem = sparse_problem(c, index);
    const SparseProblem other = sparse_problem(c, index, true);
    const RunReply reply =
        run({.case_text = case_text(c),
             .problem_index = index,
             .rows = chosen_queries(problem, rows),
             .other_rows = chosen_queries(
                 other, kOtherQueries * (other.stages.attention ? other.heads : 1))});
    add_reply(c, problem, rounding, reply, evidence);
    for (const RunReply& of_other : reply.other) {
      Evidence seen;
      add_reply(c, other, rounding, of_other, seen);
      add_other_contents(seen, evidence);
    }
  }
  return evidence;
}

}  // namespace attndiff
