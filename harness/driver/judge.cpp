#include "harness/driver/judge.hpp"

#include "harness/checks/output_checks.hpp"
#include "harness/driver/repro_command.hpp"
#include "harness/worker/host_memory.hpp"

namespace attndiff {
namespace {

void conclude(Result& result, Verdict verdict, std::string message) {
  result.verdict = verdict;
  result.message = std::move(message);
}

void conclude_without_output(Result& result, const RunReply& reply) {
  switch (reply.status) {
    case RunStatus::unsupported:
    case RunStatus::too_large:
      return conclude(result, Verdict::unsupported, reply.message);
    case RunStatus::refused:
      return conclude(result, Verdict::error, "it refused a valid call: " + reply.message);
    case RunStatus::device_fault:
      return conclude(result, Verdict::crash, "device fault: " + reply.message);
    default:
      return conclude(result, Verdict::error, reply.message);
  }
}

}  // namespace

Result Judge::judge(const Case& c, Implementation& implementation) {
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
  if (std::string obstacle = prepare_references(c); !obstacle.empty()) {
    conclude(result, Verdict::unsupported, std::move(obstacle));
    return result;
  }
  try {
    run_and_check(implementation, result);
  } catch (const WorkerLost& lost) {
    conclude(result, lost.verdict, lost.what());
  }
  return result;
}

std::string Judge::prepare_references(const Case& c) {
  const uint64_t id = problem_id(c);
  if (id == problem_id_ && !references_.empty()) return {};
  references_.clear();
  std::vector<Problem> problems = problems_of(c);
  if (settings_.rows) {
    // The truth in fp64, and the output's rows in fp32 in the worker, two frames and the driver.
    const auto rows = static_cast<double>(std::min(*settings_.rows, problems[0].row_count()));
    const double needed =
        rows * static_cast<double>(problems.size() *
                                   (sizeof(RowStats) + 8 * sizeof(RowId) + 32 * c.head_dim));
    const uint64_t available = available_host_bytes();
    if (needed > static_cast<double>(available))
      return too_large_message(needed, available, "host") + "; lower --rows";
  }
  for (Problem& problem : problems) references_.emplace_back(std::move(problem), settings_.rows);
  problem_id_ = id;
  return {};
}

void Judge::run_and_check(Implementation& implementation, Result& result) {
  const ImplementationConfig& config = implementation.config();
  Evidence evidence;
  int64_t index = 0;
  for (Reference& reference : references_) {
    const RunReply reply = implementation.run({case_text(result.axes), index++, reference.rows()});
    if (reply.status != RunStatus::done) return conclude_without_output(result, reply);
    evidence.add(reference.problem(), reply,
                 reference.judge(reply, method_of(config.rounding, result.axes, reply.splits)));
  }
  check_output(evidence, {config.promises, settings_.max_rel_l2}, result);
}

}  // namespace attndiff
