#include "harness/worker/case_runner.hpp"

#include <chrono>
#include <ctime>

#include "harness/worker/attention_call.hpp"
#include "harness/worker/host_memory.hpp"
#include "harness/worker/output_reader.hpp"
#include "harness/worker/run_failure.hpp"

namespace attndiff {
namespace {

/// Reading the memory limits takes longer than a small case does.
constexpr double kAlwaysFitsBytes = 0x1p24;

/// What the worker itself needs on the host: the layout's tables, and a copy of a GPU's output.
void require_host_memory(const Case& c, const Device& device) {
  const bool paged = static_cast<Layout>(c.layout) == Layout::paged;
  const int64_t runs =
      c.batch * (c.kv_len / (paged ? c.page_size : 256) + query_length(c) / 256 + 6);
  const int64_t output_values =
      device.is_host() ? 0 : c.batch * c.heads * query_length(c) * c.head_dim;
  const double needed = 3.0 * sizeof(TokenRun) * static_cast<double>(runs) +
                        static_cast<double>(output_values * bytes_of(static_cast<Format>(c.dtype)));
  if (needed < kAlwaysFitsBytes) return;
  const uint64_t available = available_host_bytes();
  if (needed > static_cast<double>(available)) {
    throw RunFailure(RunStatus::too_large, too_large_message(needed, available, "host"));
  }
}

}  // namespace

RunReply CaseRunner::run(const RunRequest& request) {
  RunReply reply;
  try {
    run_or_throw(request, reply);
  } catch (const RunFailure& failure) {
    reply.status = failure.status();
    reply.message = failure.what();
  } catch (const std::bad_alloc&) {
    reply.status = RunStatus::too_large;
    reply.message = "too large for the memory at hand: an allocation on the host failed";
  }
  if (reply.status != RunStatus::done && reply.status != RunStatus::device_fault) {
    // Work may still be in flight, and an error that the plug-in reported may be a device fault.
    double seconds = 0;
    if (device_.module->start_clock() != nullptr ||
        device_.module->stop_clock(&seconds) != nullptr) {
      reply.status = RunStatus::device_fault;
    }
  }
  arena_.clear();
  return reply;
}

void CaseRunner::run_or_throw(const RunRequest& request, RunReply& reply) {
  const Case c = parse_case(request.case_text);
  require_host_memory(c, device_);
  const Problem problem = problems_of(c).at(request.problem_index);
  const MemoryLayout layout = lay_out(problem, c);
  AttentionCall call(c, problem, layout);

  announce_({true});
  plugin_.require_support(call.view());
  Plugin::Plan plan(plugin_, call.view());
  announce_({false});
  call.materialise(device_, arena_, plan.notes().workspace_bytes);

  call_once(plan, call);
  reply.path = plan.notes().path;
  reply.splits = plan.notes().splits;
  const Method method = method_of(rounding_, c, reply.splits);
  const bool screen = is_telescope(problem.inputs.generator);
  const OutputReader reader(problem, layout.queries);
  std::unique_ptr<std::byte[]> copy;
  const std::byte* output = fetch(call.output_buffer(), copy);
  reply.scan = reader.scan(output, screen ? &method : nullptr);
  for (const RowId& row : request.rows) reader.append_row(output, row, reply.values);
  if (screen) reader.append_row(output, reply.scan.screened.worst_row, reply.values);

  reply.timing = call_once(plan, call);
  reply.rerun_hash = reader.scan(fetch(call.output_buffer(), copy), nullptr).hash;
  reply.guard_damage = arena_.guard_damage();
  announce_({true});  // for the plan's release
}

Timing CaseRunner::call_once(Plugin::Plan& plan, const AttentionCall& call) {
  arena_.poison(call.output_buffer());
  arena_.poison(call.workspace_buffer());
  announce_({true});
  check_device(device_.module->start_clock());
  const auto wall_start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  Timing timing;
  plan.enqueue(call.view());
  check_device(device_.module->stop_clock(&timing.device_seconds));
  timing.wall_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - wall_start).count();
  timing.cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  announce_({false});
  return timing;
}

const std::byte* CaseRunner::fetch(size_t buffer, std::unique_ptr<std::byte[]>& copy) const {
  if (device_.is_host()) return arena_.pointer(buffer);
  if (!copy) copy = std::make_unique_for_overwrite<std::byte[]>(arena_.bytes(buffer));
  check_device(device_.module->download(copy.get(), arena_.pointer(buffer), arena_.bytes(buffer)));
  return copy.get();
}

}  // namespace attndiff
