#include "harness/worker/case_runner.hpp"

#include <algorithm>

#include "cases/input_error.hpp"
#include "harness/worker/dense/run_dense.hpp"
#include "harness/worker/host_memory.hpp"
#include "harness/worker/run_failure.hpp"
#include "harness/worker/sparse/run_sparse.hpp"

namespace attndiff {
namespace {

/// Reading the memory limits takes longer than a small case does.
constexpr double kAlwaysFitsBytes = 0x1p24;

/// What the worker itself needs on the host: the layout's tables, two hashes of each row, and
/// copies of a cache.
void require_host_memory(const Case& c) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const bool cached = holds(c.op, Operator::cached_attention);
  const int64_t queries = cached ? std::max({c.kv_len, c.q_len, c.prompt_window}) : query_length(c);
  const int64_t runs = c.batch * (c.kv_len / (holds(c.layout, Layout::paged) ? c.page_size : 256) +
                                  queries / 256 + 6);
  const int64_t row_bytes =
      (std::max(c.head_dim, c.v_head_dim) + c.row_gap) * bytes_of(static_cast<Format>(c.dtype));
  const double needed =
      3 * real(runs) * sizeof(TokenRun) + real(c.batch * heads_on_rank(c) * queries) * 16 +
      (cached ? 6 * real(c.batch * kv_heads_on_rank(c) * (queries + c.chunks * query_length(c))) *
                    real(row_bytes)
              : 0);
  if (needed < kAlwaysFitsBytes) return;
  const uint64_t available = available_host_bytes();
  if (needed > static_cast<double>(available)) {
    throw RunFailure(RunStatus::too_large, too_large_message(needed, available, "host"));
  }
}

void run_or_throw(Bench& bench, const RunRequest& request, RunReply& reply) {
  const Case c = normalised(parse_case(request.case_text));
  bench.rounding = rounding_named(request.rounding);
  if (is_sparse(c)) return run_sparse(bench, c, request, reply);
  require_host_memory(c);
  if (holds(c.op, Operator::cached_attention)) return run_cache_step(bench, c, request, reply);
  run_attention(bench, c, request, reply);
}

/// Damage that was seen stands. That none was seen says nothing of a kernel that worked on copies.
void withdraw_blind_checks(const Bench& bench, RunReply& reply) {
  const bool is_out_of_sight = bench.device.is_host() &&
                               bench.plugin.description().gpu != nullptr &&
                               (bench.copies & ATTNDIFF_COPIES_BACK) == 0;
  reply.guards_seen = !is_out_of_sight && (bench.copies & ATTNDIFF_COPIES_OUTPUTS) == 0;
  if (!is_out_of_sight && (bench.copies & ATTNDIFF_COPIES_INPUTS) == 0) return;
  std::erase_if(reply.checks, [](const WorkerCheck& check) {
    return check.name == "inputs" && check.fault.empty();
  });
}

}  // namespace

RunReply run_case(Bench& bench, const RunRequest& request) {
  RunReply reply;
  bench.recorder.begin_case(request);
  bench.copies = 0;
  try {
    run_or_throw(bench, request, reply);
  } catch (const RunFailure& failure) {
    if (failure.status() == RunStatus::unsupported && reply.has_output) {
      reply.declined = failure.what();
    } else {
      reply.status = failure.status();
      reply.message = failure.what();
    }
  } catch (const InputError& error) {
    // The driver has read the same files, so a launcher may hide them.
    reply.status = RunStatus::unsupported;
    reply.message = std::string("the worker cannot use the case's files: ") + error.what();
  } catch (const std::bad_alloc&) {
    reply.status = RunStatus::too_large;
    reply.message = "too large for the memory at hand: an allocation on the host failed";
  }
  if (reply.status != RunStatus::done && reply.status != RunStatus::device_fault) {
    // Work may still be in flight, and an error that the plug-in reported may be a device fault.
    DeviceModule& device = *bench.device.module;
    double seconds = 0;
    if (device.start_clock(nullptr) != nullptr || device.stop_clock(nullptr, &seconds) != nullptr)
      reply.status = RunStatus::device_fault;
  }
  withdraw_blind_checks(bench, reply);
  bench.arena.clear();
  bench.lasting.clear();
  bench.inputs.clear();
  return reply;
}

}  // namespace attndiff
