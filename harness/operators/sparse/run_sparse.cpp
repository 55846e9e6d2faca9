#include "harness/operators/sparse/run_sparse.hpp"

#include <string_view>

#include "cases/sparse/indexer_inputs.hpp"
#include "cases/sparse/stage_inputs.hpp"
#include "harness/operators/sparse/stages.hpp"
#include "harness/worker/host_memory.hpp"
#include "harness/worker/run_failure.hpp"
#include "oracles/sparse/indexer_oracle.hpp"
#include "oracles/sparse/top_k_rule.hpp"

namespace attndiff {
namespace {

/// Three copies of each tensor, and the samples as they are held by the worker, the frames and the
/// oracle.
double host_bytes_of(const SparseProblem& problem, int64_t sampled_tokens) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const Stages stages = problem.stages;
  const int64_t logit_bytes = stages.indexer || stages.top_k ? 4 * logit_columns(problem) : 0;
  const int64_t token_bytes =
      256 + logit_bytes + (stages.indexer ? problem.index_heads * problem.index_dim : 0) +
      4 * (problem.list_width + problem.window) +
      (stages.attention ? problem.heads * problem.key_channels() * bytes_of(problem.dtype) : 0);
  const int64_t row_bytes = stages.attention ? 656 : stages.indexer ? problem.index_dim + 4 : 0;
  return real(3 * problem.tokens() + 8 * sampled_tokens) * real(token_bytes) +
         real(std::ssize(problem.sequences) * problem.most_rows) * real(row_bytes);
}

SparseJob with_problems(const Job& job) {
  const int64_t index = job.request.problem_index;
  SparseJob sparse{job, sparse_problem(job.axes, index), sparse_problem(job.axes, index, true)};
  require_host_bytes(host_bytes_of(sparse.own, std::ssize(job.request.rows)));
  return sparse;
}

std::vector<float> logits_by(const SparseProblem& problem,
                             void (*make)(const SparseProblem&, const SparseQuery&,
                                          std::span<float>)) {
  std::vector<float> logits(problem.tokens() * logit_columns(problem));
  for_each_index(problem.tokens(), [&](int64_t token) {
    make(problem, problem.queries[token], row_of(logits, token, logit_columns(problem)));
  });
  return logits;
}

void true_logits(const SparseProblem& problem, const SparseQuery& query, std::span<float> logits) {
  std::ranges::fill(logits, kUnseenLogit);
  if (is_telescope(problem.generator)) {
    const TelescopeLogits truth(problem, query);
    for (int64_t row = 0; row < query.rows; ++row) logits[row] = static_cast<float>(truth.at(row));
    return;
  }
  std::ranges::transform(indexer_oracle(problem, query, {}).logits, logits.begin(),
                         [](double logit) { return static_cast<float>(logit); });
}

std::vector<int32_t> lists_by(const SparseProblem& problem,
                              const std::function<void(int64_t, std::span<int32_t>)>& make) {
  std::vector<int32_t> lists(problem.tokens() * problem.list_width);
  for_each_index(problem.tokens(),
                 [&](int64_t token) { make(token, row_of(lists, token, problem.list_width)); });
  return lists;
}

PluginNotes run_chain(const SparseJob& job) {
  const SparseProblem& problem = job.own;
  const Plugin& plugin = job.bench.plugin;
  const Stages has{plugin.lists("indexer"), plugin.lists("top_k"),
                   plugin.lists("sparse_attention")};
  if (!has.indexer && !has.top_k && !has.attention) {
    throw RunFailure(RunStatus::unsupported,
                     "it lists none of the operators 'indexer', 'top_k' and 'sparse_attention'");
  }
  PluginNotes chain;
  const auto note = [&](const std::string& op, const std::string& what) {
    chain.path += (chain.path.empty() ? "" : "; ") + op + ": " + what;
  };
  const auto on_plugin = [&](const std::string& op, const auto& stage) {
    try {
      const PluginNotes notes = stage();
      note(op, notes.path.empty() ? "tested" : notes.path);
      return notes.splits;
    } catch (const RunFailure& failure) {
      throw RunFailure(failure.status(), op + ": " + failure.what(), failure.explained());
    }
  };

  std::vector<float> logits;
  if (has.indexer) {
    chain.splits = on_plugin("indexer", [&] {
      return run_indexer(job, "indexer", has.top_k || has.attention ? &logits : nullptr);
    });
    if (job.reply.scan.unwritten.count + job.reply.scan.not_finite.count > 0) return chain;
  } else {
    note("indexer", "not tested");
    logits = logits_by(problem, true_logits);
  }

  std::vector<int32_t> lists;
  if (has.top_k) {
    on_plugin("top_k", [&] { return run_top_k(job, "top_k", logits, lists); });
    if (job.reply.scan.screened.over_budget.count > 0) return chain;
  } else {
    note("top_k", "not tested");
  }

  if (!has.attention) {
    note("sparse_attention", "not tested");
    return chain;
  }
  if (!has.top_k) {
    lists = lists_by(problem, [&](int64_t token, std::span<int32_t> list) {
      select_best(row_of(logits, token, logit_columns(problem)).first(problem.queries[token].rows),
                  list);
    });
  }
  chain.splits = on_plugin("sparse_attention",
                           [&] { return run_selected_attention(job, "sparse_attention", lists); });
  return chain;
}

}  // namespace

std::vector<float> given_logits(const SparseProblem& problem) {
  return logits_by(problem, given_logits);
}

std::vector<int32_t> given_lists(const SparseProblem& problem) {
  return lists_by(problem, [&](int64_t token, std::span<int32_t> list) {
    given_selection(problem, problem.queries[token], list);
  });
}

void run_indexer_alone(const Job& job) {
  run_indexer(with_problems(job), {}, nullptr);
}

void run_top_k_alone(const Job& job) {
  const SparseJob sparse = with_problems(job);
  std::vector<int32_t> lists;
  run_top_k(sparse, {}, given_logits(sparse.own), lists);
}

void run_sparse_attention_alone(const Job& job) {
  const SparseJob sparse = with_problems(job);
  run_selected_attention(sparse, {}, given_lists(sparse.own));
}

void run_sparse_chain(const Job& job) {
  const PluginNotes notes = run_chain(with_problems(job));
  job.reply.path = notes.path;
  job.reply.splits = notes.splits;
}

}  // namespace attndiff
