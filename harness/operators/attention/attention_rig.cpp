#include "harness/operators/attention/attention_rig.hpp"

#include "harness/operators/attention/attention_inputs.hpp"
#include "harness/operators/attention/dropout_masks.hpp"
#include "harness/worker/axis_scalars.hpp"
#include "harness/worker/exercise.hpp"
#include "harness/worker/host_memory.hpp"
#include "harness/worker/tensors/call_output.hpp"

namespace attndiff {
namespace {

class AttentionRig final : public Rig {
 public:
  AttentionRig(Bench& bench, const Case& c, const Problem& problem)
      : call_(call_with_scalars(c.op, c, bench.arena)),
        inputs_(call_, bench, c, problem),
        output_(call_, bench, problem, inputs_.layout().out, inputs_.queries().map(), c.lse) {
    inputs_.add_to_call();
  }

  Call& call() override { return call_; }
  CallShape shape() const override { return inputs_.shape(); }
  void forget_contents() override { inputs_.forget_contents(); }
  RowHashes hashes() override { return output_.hashes(); }

  void fill(const Contents& contents, void* stream) override {
    if (inputs_.fill(contents, stream))
      output_.expect(inputs_.problem_of(contents), inputs_.queries().map());
  }

  RowHashes report(const RunRequest& request, const Method& method, RunReply& reply) override {
    return output_.report(request, method, reply);
  }

 private:
  Call call_;
  AttentionInputs inputs_;
  CallOutput output_;
};

}  // namespace

std::unique_ptr<Rig> attention_rig(Bench& bench, const Case& c, const Problem& problem) {
  return std::make_unique<AttentionRig>(bench, c, problem);
}

void run_attention(const Job& job) {
  require_host_bytes(map_and_hash_bytes(job.axes, query_length(job.axes)));
  Problem problem = problems_of(job.axes).at(job.request.problem_index);
  problem.inputs.probe = job.request.probe;
  with_dropout_masks(job, problem, [&](const DropoutMasks& /*masks*/) {
    AttentionRig rig(job.bench, job.axes, problem);
    exercise(job, rig);
  });
}

}  // namespace attndiff
