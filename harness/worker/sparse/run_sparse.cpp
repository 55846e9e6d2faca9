#include "harness/worker/sparse/run_sparse.hpp"

#include <string_view>

#include "cases/sparse/indexer_inputs.hpp"
#include "cases/sparse/stage_inputs.hpp"
#include "harness/worker/host_memory.hpp"
#include "harness/worker/run_failure.hpp"
#include "harness/worker/sparse/stages.hpp"
#include "oracles/sparse/indexer_oracle.hpp"
#include "oracles/sparse/top_k_rule.hpp"

namespace attndiff {
namespace {

/// Three copies of each tensor, and the samples as they are held by the worker, the frames and the
/// oracle.
void require_host_memory(const SparseRig& rig) {
  // Reading the memory limits takes longer than a small case does.
  constexpr double kAlwaysFitsBytes = 0x1p26;
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const SparseProblem& problem = rig.problem;
  const Stages stages = problem.stages;
  const int64_t logit_bytes = stages.indexer || stages.top_k ? 4 * rig.logit_columns() : 0;
  const int64_t token_bytes =
      256 + logit_bytes + (stages.indexer ? problem.index_heads * problem.index_dim : 0) +
      4 * (problem.list_width + problem.window) +
      (stages.attention ? problem.heads * problem.key_channels() * bytes_of(problem.dtype) : 0);
  const int64_t row_bytes = stages.attention ? 656 : stages.indexer ? problem.index_dim + 4 : 0;
  const double needed =
      real(3 * problem.tokens() + 8 * std::ssize(rig.request.rows)) * real(token_bytes) +
      real(std::ssize(problem.sequences) * problem.most_rows) * real(row_bytes);
  if (needed < kAlwaysFitsBytes) return;
  const uint64_t available = available_host_bytes();
  if (needed > static_cast<double>(available))
    throw RunFailure(RunStatus::too_large, too_large_message(needed, available, "host"));
}

std::vector<float> logits_by(const SparseRig& rig, decltype(given_logits) make) {
  std::vector<float> logits(rig.problem.tokens() * rig.logit_columns());
  for_each_index(rig.problem.tokens(), [&](int64_t token) {
    make(rig.problem, rig.problem.queries[token], row_of(logits, token, rig.logit_columns()));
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

PluginNotes run_alone(const SparseRig& rig) {
  if (rig.problem.stages.indexer) return run_indexer_alone(rig);
  return rig.problem.stages.top_k ? run_top_k_alone(rig) : run_sparse_attention_alone(rig);
}

bool lists_operator(const Plugin& plugin, std::string_view op) {
  for (const char* const* name = plugin.description().operators;
       name != nullptr && *name != nullptr; ++name) {
    if (*name == op) return true;
  }
  return false;
}

/// Each stage gets the output of the one before. The oracle stands in for one that the plug-in does
/// not list, and the path says so. The chain ends at an output that the next stage cannot use.
PluginNotes run_chain(const SparseRig& rig) {
  const SparseProblem& problem = rig.problem;
  const Plugin& plugin = rig.bench.plugin;
  const Stages has{lists_operator(plugin, "indexer"), lists_operator(plugin, "top_k"),
                   lists_operator(plugin, "sparse_attention")};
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
      return run_indexer(rig, has.top_k || has.attention ? &logits : nullptr);
    });
    if (rig.reply.scan.unwritten.count + rig.reply.scan.not_finite.count > 0) return chain;
  } else {
    note("indexer", "not tested");
    logits = logits_by(rig, true_logits);
  }

  std::vector<int32_t> lists;
  if (has.top_k) {
    on_plugin("top_k", [&] { return run_top_k(rig, logits, lists); });
    if (rig.reply.scan.screened.over_budget.count > 0) return chain;
  } else {
    note("top_k", "not tested");
  }

  if (!has.attention) {
    note("sparse_attention", "not tested");
    return chain;
  }
  if (!has.top_k) {
    lists = lists_by(problem, [&](int64_t token, std::span<int32_t> list) {
      select_best(row_of(logits, token, rig.logit_columns()).first(problem.queries[token].rows),
                  list);
    });
  }
  chain.splits = on_plugin("sparse_attention", [&] { return run_sparse_attention(rig, lists); });
  return chain;
}

}  // namespace

PluginNotes run_indexer_alone(const SparseRig& rig) {
  return run_indexer(rig, nullptr);
}

PluginNotes run_top_k_alone(const SparseRig& rig) {
  std::vector<int32_t> lists;
  return run_top_k(rig, logits_by(rig, given_logits), lists);
}

PluginNotes run_sparse_attention_alone(const SparseRig& rig) {
  const SparseProblem& problem = rig.problem;
  return run_sparse_attention(rig, lists_by(problem, [&](int64_t token, std::span<int32_t> list) {
                                given_selection(problem, problem.queries[token], list);
                              }));
}

void run_sparse(Bench& bench, const Case& c, const RunRequest& request, RunReply& reply) {
  const SparseProblem problem = sparse_problem(c, request.problem_index);
  const SparseRig rig{bench, c, problem, request, reply};
  require_host_memory(rig);
  const PluginNotes notes = holds(c.op, Operator::sparse_chain) ? run_chain(rig) : run_alone(rig);
  reply.path = notes.path;
  reply.splits = notes.splits;
}

}  // namespace attndiff
