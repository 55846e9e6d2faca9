#include "harness/driver/judge.hpp"

#include <algorithm>

#include "cases/text.hpp"
#include "harness/checks/option_effects.hpp"
#include "harness/checks/output_checks.hpp"
#include "harness/checks/sparse/examine_sparse.hpp"
#include "harness/driver/repro_command.hpp"
#include "harness/worker/host_memory.hpp"

namespace attndiff {
namespace {

void conclude(Result& result, Verdict verdict, std::string message) {
  result.verdict = verdict;
  result.message = std::move(message);
}

/// Ends a case in which a call gave no output.
class NoOutput : public std::runtime_error {
 public:
  NoOutput(Verdict outcome, const std::string& message)
      : std::runtime_error(message), verdict(outcome) {}

  Verdict verdict;
};

RunReply require_output(RunReply reply) {
  switch (reply.status) {
    case RunStatus::done:
      return reply;
    case RunStatus::unsupported:
    case RunStatus::too_large:
      throw NoOutput(Verdict::unsupported, reply.message);
    case RunStatus::refused:
      throw NoOutput(Verdict::error, "it refused a valid call: " + reply.message);
    case RunStatus::device_fault:
      throw NoOutput(Verdict::crash, "device fault: " + reply.message);
    default:
      throw NoOutput(Verdict::error, reply.message);
  }
}

}  // namespace

Result Judge::judge(const Case& c, Implementation& implementation) {
  Result result = judge_output(c, implementation);
  speed_.check(result, implementation);
  return result;
}

void Judge::check_options(Result& result, const Implementation& implementation) {
  if (!result.has_right_output() || is_sparse(result.axes)) return;
  const auto [known, is_new] = unrevealed_.try_emplace({result.rounding, result.axes.lse});
  if (is_new)
    known->second =
        unrevealed_options(result.axes, references_, {implementation.config().rounding});
  if (!known->second) return;
  const std::vector<std::string>& names = *known->second;
  if (names.empty()) return result.add_check("options", Verdict::pass, "");
  result.add_remark(
      "options", Verdict::inconclusive,
      "the output is right, but would be within budget without `" + join(names, "` or `") + "` too",
      settings_.policy);
}

Result Judge::judge_output(const Case& c, Implementation& implementation) {
  Result result;
  result.axes = c;
  result.implementation = implementation.config().name;
  result.rounding = implementation.config().rounding.names();
  result.repro = repro_command(settings_, {c}, {&implementation});
  if (!implementation.is_loaded()) {
    conclude(result, Verdict::unsupported, "it did not load: " + implementation.loaded().problem);
    return result;
  }
  result.device = implementation.on_gpu() ? "gpu" : "cpu";
  result.gpu_index = implementation.gpu_index();
  if (std::string obstacle = prepare_references(c); !obstacle.empty()) {
    conclude(result, Verdict::unsupported, std::move(obstacle));
    return result;
  }
  const ImplementationConfig& config = implementation.config();
  const RunInWorker run = [&](RunRequest request) {
    request.reruns = settings_.repeat;
    return require_output(implementation.run(request));
  };
  const PassRule rule{config.promises, settings_.max_rel_l2, c.nan != 0};
  Evidence evidence;
  const auto end_early = [&](Verdict verdict, const char* message) {
    // A fault in an earlier step still stands.
    if (evidence.measured.rows_total > 0 || !evidence.named_checks.empty())
      check_output(evidence, rule, result);
    if (result.verdict == Verdict::wrong) return;
    result.checks.clear();
    result.measured.reset();
    conclude(result, verdict,
             verdict == Verdict::unsupported ? message : at_stage(evidence.stage, message));
  };
  try {
    if (is_sparse(c)) {
      evidence = examine_sparse(c, config.rounding, settings_.rows, run);
    } else {
      examine(c, config.rounding, run, evidence);
    }
    check_output(evidence, rule, result);
  } catch (const NoOutput& failure) {
    end_early(failure.verdict, failure.what());
  } catch (const WorkerLost& lost) {
    end_early(lost.verdict, lost.what());
  }
  return result;
}

std::string Judge::prepare_references(const Case& c) {
  if (is_sparse(c)) return {};
  const uint64_t id = problem_id(c);
  if (id == problem_id_ && !references_.empty()) return {};
  references_.clear();
  unrevealed_.clear();
  std::vector<Problem> problems = problems_of(c);
  if (settings_.rows) {
    // The truth in fp64, and the output's rows in fp32 in the worker, two frames and the driver.
    const auto rows = static_cast<double>(
        std::min(*settings_.rows, std::ranges::max(problems, {}, &Problem::row_count).row_count()));
    const double needed =
        rows * static_cast<double>(problems.size() *
                                   (sizeof(RowStats) + 8 * sizeof(RowId) + 32 * value_head_dim(c)));
    const uint64_t available = available_host_bytes();
    if (needed > static_cast<double>(available))
      return too_large_message(needed, available, "host") + "; lower --rows";
  }
  for (Problem& problem : problems) references_.emplace_back(std::move(problem), settings_.rows);
  problem_id_ = id;
  return {};
}

void Judge::examine(const Case& c, Rounding rounding, const RunInWorker& run, Evidence& evidence) {
  int64_t index = 0;
  for (Reference& reference : references_) {
    const Problem& problem = reference.problem();
    if (problem.step) evidence.stage = problem.step->label();
    const RunReply reply = run({case_text(c), index++, reference.rows()});
    evidence.add(problem.row_count(), reply,
                 reference.judge(reply, method_of(rounding, c, reply.splits), c.lse != 0));
  }
}

}  // namespace attndiff
