// What a fault works with. Its code runs for `supports` and `prepare` as well as for `enqueue`, so
// it plans what it later does: until `enqueue`, scratch is only counted and nothing is launched.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/builtin/wrapped.hpp"
#include "kernels/faults/edited_call.hpp"
#include "kernels/faults/fault.hpp"
#include "runtime/device_buffer.hpp"
#include "runtime/target.hpp"

namespace attndiff::faults {

inline constexpr int kLanes = 64;

template <typename Task>
__global__ void __launch_bounds__(kLanes)
    run_tasks(const Task task, const int64_t count, const int64_t columns) {
  const int64_t step = int64_t{gridDim.x} * kLanes;
  for (int64_t i = int64_t{blockIdx.x} * kLanes + threadIdx.x; i < count; i += step)
    task(i / columns, i % columns);
}

/// What faults keep from one case to the next.
struct Memory {
  std::map<std::string, attndiff_tensor> first_seen;
  std::optional<Wrapped> host_kernel;
  int64_t calls = 0;
};

/// What they keep between the calls of one case. The workspace holds the wrapped plug-in's part
/// first, and then the scratch.
struct Plan {
  explicit Plan(const Wrapped& plugin) : wrapped(plugin) {}
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() {
    for (void* plan : wrapped_plans) wrapped.release(plan);
  }

  const Wrapped& wrapped;
  /// For the call as it came, and then for each that the fault makes of it.
  std::vector<void*> wrapped_plans;
  int64_t wrapped_bytes = 0;
  int64_t scratch_bytes = 0;
  DeviceBuffer kept;
  bool is_kept_filled = false;
  int64_t calls = 0;  // for a fault that counts them
};

enum class Phase { supports, prepare, enqueue };

class Strike {
 public:
  Strike(int seeded, int64_t value, Phase now, const attndiff_call& original,
         attndiff_reply& answer, Plan& of_case, Memory& lasting)
      : fault(seeded),
        parameter(value),
        phase(now),
        call(original),
        reply(answer),
        plan(of_case),
        memory(lasting),
        original_(original) {}

  bool is_live() const { return phase == Phase::enqueue; }
  hipStream_t stream() const { return static_cast<hipStream_t>(original_.stream); }

  /// Hands the edited call to the wrapped plug-in.
  void run(int64_t times = 1) {
    const size_t index = ++runs_;
    for (int64_t i = 0; i < (is_live() ? times : 1); ++i) forward(call.get(), index);
  }

  void run_unchanged() { forward(original_, 0); }

  /// Workspace, which starts as NaN. Null until `enqueue`.
  template <typename T>
  T* scratch(int64_t count) {
    const int64_t offset = plan.wrapped_bytes + scratch_used_;
    scratch_used_ += aligned(count * static_cast<int64_t>(sizeof(T)));
    if (!is_live()) {
      plan.scratch_bytes = scratch_used_;
      return nullptr;
    }
    require_own_memory();
    return reinterpret_cast<T*>(static_cast<char*>(original_.workspace) + offset);
  }

  /// Calls `task(row, column)` on the device, in the order of the call's stream.
  template <typename Task>
  void launch(int64_t rows, int64_t columns, const Task& task) const {
    constexpr int64_t kMostBlocks = kOnHost ? 16 : 1 << 14;
    require_own_memory();
    const int64_t count = rows * columns;
    if (!is_live() || count == 0) return;
    const auto blocks = static_cast<uint32_t>(std::min(kMostBlocks, ceil_div(count, kLanes)));
    hipLaunchKernelGGL(run_tasks<Task>, blocks, kLanes, 0, stream(), task, count, columns);
    check_hip(hipGetLastError(), "launching a fault's kernel");
  }

  /// Waits for the stream, so not for a call that may be captured. Empty until `enqueue`.
  std::vector<int32_t> download(const attndiff_tensor& indices) const {
    require_own_memory();
    std::vector<int32_t> values(is_live() ? static_cast<size_t>(indices.shape[0]) : 0);
    if (!values.empty())
      copy_to_host(values.data(), indices.data, values.size() * sizeof(int32_t), stream());
    return values;
  }

  const int fault;  // its index in the table
  const int64_t parameter;
  const Phase phase;
  EditedCall call;
  attndiff_reply& reply;
  Plan& plan;
  Memory& memory;

 private:
  static int64_t aligned(int64_t bytes) { return ceil_div(bytes, 256) * 256; }

  void require_own_memory() const {
    if (plan.wrapped.description.memory == ATTNDIFF_MEMORY_NATIVE) return;
    throw StatusError(ATTNDIFF_UNSUPPORTED,
                      "this fault runs kernels, so it needs the libseeded.so "
                      "that is built for the wrapped plug-in's device");
  }

  void forward(attndiff_call made, size_t index) {
    const Wrapped& wrapped = plan.wrapped;
    if (phase == Phase::supports) return wrapped.require_support(made, &reply);
    if (phase == Phase::prepare) {
      plan.wrapped_plans.push_back(wrapped.prepare(made, &reply));
      plan.wrapped_bytes =
          std::max(plan.wrapped_bytes, aligned(static_cast<int64_t>(reply.workspace_bytes)));
      return;
    }
    made.workspace_bytes = static_cast<uint64_t>(plan.wrapped_bytes);
    require_ok(wrapped.table->enqueue(wrapped.description.self, plan.wrapped_plans.at(index), &made,
                                      &reply),
               reply);
  }

  const attndiff_call& original_;
  size_t runs_ = 0;
  int64_t scratch_used_ = 0;
};

}  // namespace attndiff::faults
