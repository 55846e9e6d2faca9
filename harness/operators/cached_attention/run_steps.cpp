#include "harness/operators/cached_attention/run_steps.hpp"

#include <algorithm>

#include "cases/layouts/strides.hpp"
#include "harness/operators/cached_attention/step_rig.hpp"
#include "harness/worker/exercise.hpp"
#include "harness/worker/host_memory.hpp"

namespace attndiff {
namespace {

/// A step's snapshots of the cache take more than its maps and hashes.
double host_bytes_of_step(const Case& c) {
  const int64_t queries = std::max({c.kv_len, c.q_len, c.prompt_window});
  const int64_t rows = c.batch * kv_heads_on_rank(c) * (queries + c.chunks * query_length(c));
  const int64_t row_bytes =
      (std::max(c.head_dim, c.v_head_dim) + most_gap_of_row(c)) * bytes_of(c.dtype);
  return map_and_hash_bytes(c, queries) +
         6 * static_cast<double>(rows) * static_cast<double>(row_bytes);
}

/// The steps of one pass over a case, on one cache.
class StepRunner {
 public:
  StepRunner(const Job& job, std::span<const Problem> steps)
      : job_(job), case_(job.axes), steps_(steps), cache_(job.bench, case_, steps.back()) {}

  void judge(size_t index) {
    cache_.reset();
    for (const Problem& step : steps_.first(index)) {
      if (step.is_a(Step::Kind::refusal)) {
        try_invalid_step(step);
      } else {
        StepRig rig(job_.bench, case_, step, window_of(case_, step), cache_);
        call_once(job_.bench, rig);
      }
    }
    const Problem& step = steps_[index];
    if (step.is_a(Step::Kind::refusal)) return judge_refusal(step);
    StepRig rig(job_.bench, case_, step, window_of(case_, step), cache_);
    exercise(job_, rig);
  }

 private:
  void judge_refusal(const Problem& step) {
    const KvCache::Bytes before = cache_.download();
    job_.bench.recorder.arm(kJudgedCall);
    std::string fault = try_invalid_step(step);
    if (cache_.download() != before)
      fault += fault.empty() ? "it refused the invalid step, but only after writing to the cache"
                             : ", and wrote to the cache";
    job_.reply.checks.push_back({kRefusalCheck.name, fault});
    job_.reply.guard_damage = job_.bench.guard_damage();
  }

  /// Each is the padded prompt's own window with one thing wrong.
  StepWindow invalid_window() const {
    StepWindow window = window_of(case_, *std::ranges::find_if(steps_, [](const Problem& step) {
                                    return step.is_a(Step::Kind::prompt);
                                  }));
    const auto rows = static_cast<int32_t>(window.rows);
    // The sequences before it are valid, and must not be appended to meanwhile.
    const auto spoil_one = [&](int32_t valid, int64_t invalid) {
      std::ranges::fill(window.kv_lens, valid);
      window.kv_lens[case_.batch / 2] = static_cast<int32_t>(invalid);
    };
    if (case_.refuse == Refusal::padded_after_past) {
      for (int32_t& length : window.kv_lens) ++length;
    }
    if (case_.refuse == Refusal::past_capacity) spoil_one(rows, cache_.capacity() + 1);
    if (case_.refuse == Refusal::one_empty) spoil_one(rows + 1, 0);
    if (case_.refuse == Refusal::longer_than_prompt) {
      spoil_one(rows, rows + 1);
      return window;
    }
    window.total_len = case_.refuse == Refusal::total_is_capacity
                           ? cache_.capacity()
                           : std::ranges::max(window.kv_lens);
    return window;
  }

  /// What is wrong with how the implementation took it; empty if it refused and said why.
  std::string try_invalid_step(const Problem& step) {
    const StepWindow window = invalid_window();
    const std::string call = "an invalid step (" + std::to_string(window.rows) +
                             " rows, total_len " + std::to_string(window.total_len) +
                             ", kv_lens up to " + std::to_string(std::ranges::max(window.kv_lens)) +
                             ")";
    try {
      StepRig rig(job_.bench, case_, step, window, cache_);
      call_once(job_.bench, rig);
    } catch (const RunFailure& failure) {
      if (failure.status() != RunStatus::refused && failure.status() != RunStatus::error) throw;
      job_.bench.announce({false});
      return failure.explained() ? "" : "it refused " + call + " with no diagnostic";
    }
    return "it accepted " + call;
  }

  const Job& job_;
  const Case& case_;
  std::span<const Problem> steps_;
  KvCache cache_;
};

}  // namespace

void run_step_on_cache(const Job& job) {
  require_host_bytes(host_bytes_of_step(job.axes));
  std::vector<Problem> steps = problems_of(job.axes);
  const bool other_class = steps.at(job.request.problem_index).inputs.seek_other_class;
  std::erase_if(steps,
                [&](const Problem& step) { return step.inputs.seek_other_class != other_class; });
  for (Problem& step : steps) step.inputs.probe = job.request.probe;
  StepRunner(job, steps).judge(job.request.problem_index % steps.size());
}

}  // namespace attndiff
