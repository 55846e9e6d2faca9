#include "harness/operators/merge_states/merge_rig.hpp"

#include <algorithm>

#include "cases/merge_states/merge_case.hpp"
#include "cases/merge_states/merge_problem.hpp"
#include "harness/worker/axis_scalars.hpp"
#include "harness/worker/exercise.hpp"
#include "harness/worker/host_inputs.hpp"
#include "harness/worker/host_memory.hpp"
#include "harness/worker/tensors/call_output.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

class MergeRig final : public Rig {
 public:
  MergeRig(Bench& bench, const Case& c)
      : case_(c),
        own_(c, false),
        other_(c, true),
        heads_(heads_on_rank(c)),
        queries_(query_length(c)),
        call_(call_with_scalars(c.op, c, bench.arena)),
        inputs_(bench, call_),
        output_(call_, bench, own_.output(),
                arrange(c.dtype, {c.batch, heads_, queries_, c.head_dim}, Order::bhsd),
                map_queries(own_.output(), c), c.lse) {
    inputs_.add("part_outs", c.dtype, {c.parts, c.batch, heads_, queries_, c.head_dim},
                HostInputs::Side::keys, [this](const Contents& contents, uint8_t* bytes) {
                  write_outputs(contents, bytes);
                });
    inputs_.add("part_lses", Format::fp32, {c.parts, c.batch, heads_, queries_},
                HostInputs::Side::keys,
                [this](const Contents& contents, uint8_t* bytes) { write_lses(contents, bytes); });
  }

  Call& call() override { return call_; }
  void fill(const Contents& contents, void* /*stream*/) override { inputs_.fill(contents); }
  void forget_contents() override { inputs_.forget_contents(); }
  RowHashes hashes() override { return output_.hashes(); }

  /// Its filler is the outputs of empty parts.
  CallShape shape() const override {
    return {.sequences = own_.output().sequences,
            .has_filler = case_.empty_parts == EmptyParts::all ||
                          (case_.empty_parts == EmptyParts::some && case_.parts > 1)};
  }

  RowHashes report(const RunRequest& request, const Method& method, RunReply& reply) override {
    return output_.report(request, method, reply);
  }

 private:
  /// Calls `body(index, row, part)` for each entry of part_lses, with the row that its values are
  /// of.
  template <typename Body>
  void for_each_part(const Contents& contents, const Body& body) const {
    const int64_t count = case_.parts * case_.batch * heads_ * queries_;
    const int64_t tasks = std::min<int64_t>(count / 64 + 1, 256);
    parallel_for(tasks, [&](int64_t task) {
      for (int64_t i = count * task / tasks; i < count * (task + 1) / tasks; ++i) {
        const int64_t sequence = i / queries_ / heads_ % case_.batch;
        body(i, RowId{contents.keys.source(sequence, 0), i / queries_ % heads_, i % queries_},
             i / queries_ / heads_ / case_.batch);
      }
    });
  }

  void write_lses(const Contents& contents, uint8_t* bytes) const {
    const MergeProblem& problem = contents.is_other ? other_ : own_;
    for_each_part(contents, [&](int64_t index, const RowId& row, int64_t part) {
      reinterpret_cast<float*>(bytes)[index] = problem.lse(row, part);
    });
  }

  void write_outputs(const Contents& contents, uint8_t* bytes) const {
    using Filler = Alteration::Filler;
    const MergeProblem& problem = contents.is_other ? other_ : own_;
    for_each_part(contents, [&](int64_t index, const RowId& row, int64_t part) {
      const Filler filler =
          std::isinf(problem.lse(row, part)) ? contents.keys.filler : Filler::usual;
      std::vector<float> values(case_.head_dim, std::numeric_limits<float>::quiet_NaN());
      if (filler != Filler::nan)
        problem.read_output(row, part + (filler == Filler::other ? case_.parts : 0), values);
      with_element_type(case_.dtype, [&]<typename T>(T) {
        std::ranges::transform(values, reinterpret_cast<T*>(bytes) + index * case_.head_dim,
                               from_float<T>);
      });
    });
  }

  const Case& case_;
  MergeProblem own_;
  MergeProblem other_;
  int64_t heads_;
  int64_t queries_;
  Call call_;
  HostInputs inputs_;
  CallOutput output_;
};

}  // namespace

void run_merge(const Job& job) {
  // The parts, and the copy from which they are uploaded.
  require_host_bytes(merge_elements(job.axes).tensors *
                     static_cast<double>(bytes_of(job.axes.dtype)));
  MergeRig rig(job.bench, job.axes);
  exercise(job, rig);
}

}  // namespace attndiff
