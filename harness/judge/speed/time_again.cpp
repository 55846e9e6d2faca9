#include "harness/judge/speed/time_again.hpp"

#include "harness/operators/table.hpp"

namespace attndiff {

std::optional<Timing> time_again(const Case& c, Implementation& implementation, int64_t reruns) {
  try {
    const RunReply reply =
        implementation.run({.case_text = case_text(c),
                            .problem_index = std::ssize(references_of(c, {1})) - 1,
                            .rows = {},
                            .reruns = reruns});
    return reply.status == RunStatus::done ? std::optional(reply.timing) : std::nullopt;
  } catch (const WorkerLost&) {
    return std::nullopt;
  }
}

}  // namespace attndiff
