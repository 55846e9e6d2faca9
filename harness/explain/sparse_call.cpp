#include "harness/explain/sparse_call.hpp"

#include "harness/checks/sparse/examine_sparse.hpp"
#include "harness/worker/sparse/sampled_query.hpp"

namespace attndiff::explain {
namespace {

Sample sparse_sample(const Case& c, int64_t index, Rounding rounding, const RunReply& reply) {
  auto call = std::make_shared<SparseCall>(SparseCall{sparse_problem(c, index)});
  const SparseProblem& problem = call->problem;
  Sample sample{
      c, {}, index, method_of(rounding, c, reply.splits), 1, reply.scan.unwritten.count > 0};
  for (std::span<const float> stream = reply.values; !stream.empty();) {
    const SampledQuery query = SampledQuery::take(stream);
    if (query.stage != SampledQuery::Stage::attention) continue;
    for (int64_t head = 0; head < problem.heads; ++head)
      sample.rows.push_back({std::ssize(call->queries), head, 0});
    sample.values.insert(sample.values.end(), query.values.begin(), query.values.end());
    call->queries.push_back(
        {query.token, keys_read(problem, problem.queries.at(query.token), query.list)});
  }
  sample.problem = mla_as_dense(problem, call->queries);
  sample.sparse = std::move(call);
  return sample;
}

}  // namespace

std::vector<Sample> take_sparse_samples(Implementation& implementation, const Case& c) {
  std::vector<Sample> samples;
  if (!stages_of(c).attention) return samples;
  const Rounding rounding = implementation.rounding_for(c);
  const auto run = [&](const RunRequest& request) {
    RunReply reply = implementation.run(request);
    if (reply.status != RunStatus::done) return RunReply{};
    Sample sample = sparse_sample(c, request.problem_index, rounding, reply);
    if (!sample.rows.empty()) samples.push_back(std::move(sample));
    return reply;
  };
  try {
    examine_sparse(c, rounding, std::nullopt, run);
  } catch (const WorkerLost&) {
    samples.clear();
  }
  return samples;
}

}  // namespace attndiff::explain
