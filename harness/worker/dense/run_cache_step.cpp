#include <algorithm>

#include "harness/worker/dense/invariants.hpp"
#include "harness/worker/dense/reruns.hpp"
#include "harness/worker/dense/run_dense.hpp"
#include "harness/worker/dense/step_rig.hpp"
#include "harness/worker/other_call.hpp"

namespace attndiff {
namespace {

using Filler = Alteration::Filler;

bool is_a(const Problem& problem, Step::Kind kind) {
  return problem.step && problem.step->kind == kind;
}

/// The steps of one pass over a case, on one cache.
class StepRunner {
 public:
  StepRunner(Bench& bench, const Case& c, std::span<const Problem> steps)
      : bench_(bench), case_(c), steps_(steps), cache_(bench, c, steps.back()) {}

  void judge_refusal(size_t index, RunReply& reply) {
    replay_before(index, Filler::usual);
    const KvCache::Bytes before = cache_.download();
    bench_.recorder.arm(kJudgedCall);
    std::string fault = try_invalid_step(steps_[index], Filler::usual);
    if (cache_.download() != before)
      fault += fault.empty() ? "it refused the invalid step, but only after writing to the cache"
                             : ", and wrote to the cache";
    reply.checks.push_back({"refusal", fault});
    reply.guard_damage = bench_.guard_damage();
  }

  void judge_step(size_t index, const RunRequest& request, RunReply& reply) {
    const Problem& step = steps_[index];
    const RowHashes first = run_and_rerun(index, request, reply);
    // Each invariant runs the earlier steps again, so of several steps of a kind only the last
    // does.
    const bool is_last_of_kind =
        index + 1 == steps_.size() || !is_a(steps_[index + 1], step.step->kind);
    if (request.reruns == 0 || !reply.rerun_equal || !is_last_of_kind) return;
    replay_before(index, Filler::other);
    reply.checks.push_back(
        unchanged_by("padding", "refilling the padding and unused slots with other finite values",
                     first.changed_in(rows_of(step, Filler::other))));

    if (can_hold_nan(step.inputs.kv_format))
      reply.checks.push_back(with_nan_in_cache(index, first));

    const int64_t rows = window_of(step).rows;
    if (!step.mask.causal || step.row_count() == rows * case_.batch * step.heads) return;
    Problem full = step;
    std::ranges::fill(full.sequences, SequenceLengths{rows, rows});
    replay_before(0, Filler::usual);
    reply.checks.push_back(unchanged_by("full_window",
                                        "filling the prompt's window with more tokens",
                                        first.changed_in(rows_of(full, Filler::usual))));
  }

 private:
  /// A library may reject NaN anywhere in its inputs. That fails this invariant, not the case.
  WorkerCheck with_nan_in_cache(size_t index, const RowHashes& first) {
    constexpr const char* kChange = "refilling the cache's unused slots with NaN";
    try {
      replay_before(index, Filler::usual, Filler::nan);
      return unchanged_by("nan_padding", kChange,
                          first.changed_in(rows_of(steps_[index], Filler::usual)));
    } catch (const RunFailure& failure) {
      if (failure.status() == RunStatus::device_fault) throw;
      bench_.announce({false});
      return {"nan_padding", std::string(kChange) + " made it fail: " + failure.what()};
    }
  }

  StepWindow window_of(const Problem& step) const {
    StepWindow window{step.longest().q, step.longest().kv, {}};
    for (const SequenceLengths& lengths : step.sequences)
      window.kv_lens.push_back(static_cast<int32_t>(lengths.kv));
    if (is_a(step, Step::Kind::prompt))
      window.total_len = window.rows = std::max(window.rows, case_.prompt_window);
    return window;
  }

  /// Each is the padded prompt's own window with one thing wrong.
  StepWindow invalid_window() const {
    StepWindow window = window_of(*std::ranges::find_if(
        steps_, [](const Problem& step) { return is_a(step, Step::Kind::prompt); }));
    if (holds(case_.refuse, Refusal::padded_after_past)) {
      for (int32_t& length : window.kv_lens) ++length;
    }
    if (holds(case_.refuse, Refusal::past_capacity))
      std::ranges::fill(window.kv_lens, static_cast<int32_t>(cache_.capacity() + 1));
    window.total_len = holds(case_.refuse, Refusal::total_is_capacity)
                           ? cache_.capacity()
                           : std::ranges::max(window.kv_lens);
    return window;
  }

  /// What is wrong with how the implementation took it; empty if it refused and said why.
  std::string try_invalid_step(const Problem& step, Filler filler) {
    const StepWindow window = invalid_window();
    const std::string call = "an invalid step (" + std::to_string(window.rows) +
                             " rows, total_len " + std::to_string(window.total_len) +
                             ", kv_lens up to " + std::to_string(std::ranges::max(window.kv_lens)) +
                             ")";
    try {
      StepRig rig(bench_, case_, step, window, cache_);
      rig.fill(filler);
      rig.call().run();
    } catch (const RunFailure& failure) {
      if (failure.status() != RunStatus::refused && failure.status() != RunStatus::error) throw;
      bench_.announce({false});
      return failure.explained() ? "" : "it refused " + call + " with no diagnostic";
    }
    return "it accepted " + call;
  }

  RowHashes rows_of(const Problem& step, Filler filler) {
    StepRig rig(bench_, case_, step, window_of(step), cache_);
    rig.fill(filler);
    rig.call().run();
    return rig.output().hashes();
  }

  void replay_before(size_t index, Filler filler, std::optional<Filler> in_cache = {}) {
    cache_.reset(in_cache.value_or(filler));
    for (const Problem& step : steps_.first(index)) {
      if (is_a(step, Step::Kind::refusal)) {
        try_invalid_step(step, filler);
      } else {
        rows_of(step, filler);
      }
    }
  }

  RowHashes run_judged(StepRig& rig, const Problem& step, const RunRequest& request,
                       RunReply& reply) {
    rig.fill(Filler::usual);
    const KvCache::Bytes before = cache_.download();
    const std::vector<uint64_t> checksums = bench_.arena.input_checksums();
    reply.timing = rig.call().run();
    const int64_t free_until = is_a(step, Step::Kind::prompt) ? window_of(step).rows : 0;
    reply.checks.push_back({"cache", cache_.fault_after(step, free_until, before)});
    return report_run(bench_, case_, rig.call(), rig.output(), checksums, request, reply);
  }

  /// A rerun appends the same tokens to the same slots, so it needs no fresh cache.
  RowHashes run_and_rerun(size_t index, const RunRequest& request, RunReply& reply) {
    replay_before(index, Filler::usual);
    const Problem& step = steps_[index];
    StepRig rig(bench_, case_, step, window_of(step), cache_);
    bench_.recorder.arm(kJudgedCall);
    RowHashes first = run_judged(rig, step, request, reply);
    if (request.reruns > 0) {
      const KvCache::Bytes own = cache_.download();
      const Problem other = other_contents(case_, step);
      add_other_call(bench_, request, reply, [&](const RunRequest& wanted, RunReply& of_other) {
        rig.replace(other, window_of(other));
        run_judged(rig, other, wanted, of_other);
      });
      rig.replace(step, window_of(step));
      cache_.upload(own);
      rig.fill(Filler::usual);
    }
    rerun(
        bench_, case_, [&] { return rig.call().run(); }, rig.output(), first, request, reply);
    if (reply.guard_damage.empty()) reply.guard_damage = bench_.guard_damage();
    return first;
  }

  Bench& bench_;
  const Case& case_;
  std::span<const Problem> steps_;
  KvCache cache_;
};

}  // namespace

void run_cache_step(Bench& bench, const Case& c, const RunRequest& request, RunReply& reply) {
  std::vector<Problem> steps = problems_of(c);
  const bool other_class = steps.at(request.problem_index).inputs.seek_other_class;
  std::erase_if(steps,
                [&](const Problem& step) { return step.inputs.seek_other_class != other_class; });
  const size_t index = request.problem_index % steps.size();
  StepRunner runner(bench, c, steps);
  if (is_a(steps[index], Step::Kind::refusal)) return runner.judge_refusal(index, reply);
  runner.judge_step(index, request, reply);
}

}  // namespace attndiff
