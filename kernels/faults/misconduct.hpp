// Faults in how a call runs, or fails to, and not in what it computes.
#pragma once

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "kernels/faults/call_axes.hpp"
#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

/// On the host, so that a GPU which others share is not held up.
[[noreturn]] inline void hang() {
  while (true) pause();
}

inline void crash() {
  // A core dump of a process with a GPU takes minutes.
  prctl(PR_SET_DUMPABLE, 0);
  static_cast<void>(std::signal(SIGSEGV, SIG_DFL));
  static_cast<void>(std::raise(SIGSEGV));
}

/// A call that may be captured cannot wait for its lengths, and so never counts.
inline bool has_short_sequence(Strike& strike) {
  EditedCall& call = strike.call;
  const attndiff_tensor* sums = call.tensor("cu_seqlens_kv");
  const attndiff_tensor* given = sums != nullptr ? sums : call.tensor("kv_lens");
  if (given == nullptr || call.integer("graph") != 0) return false;
  const std::vector<int32_t> values = strike.download(*given);
  for (size_t i = sums != nullptr ? 1 : 0; i < values.size(); ++i) {
    if (values[i] - (sums != nullptr ? values[i - 1] : 0) < call.integer("max_kv_len")) return true;
  }
  return false;
}

inline bool is_past_grid_limit(const Strike& strike) {
  const attndiff_call call = strike.call.get();
  const CallFacts facts{call};
  const double batch = std::fmax(facts.size("q", 0), facts.size("cu_seqlens_q", 0) - 1);
  return std::fmax(batch, facts.size("q", 1)) > static_cast<double>(strike.flaw.value);
}

/// Downloads every tensor, runs the Eigen kernel, and uploads the outputs.
inline void run_on_host(Strike& strike) {
  if (strike.call.integer("graph") != 0)
    throw StatusError(ATTNDIFF_UNSUPPORTED, "work on the host cannot be captured in a graph");
  std::optional<Wrapped>& kernel = strike.memory.host_kernel;
  if (!kernel) kernel.emplace("cpu/libeigen.so", std::vector<attndiff_option>{});
  EditedCall on_host = strike.call;
  on_host.remove("splits");
  if (!strike.is_live()) return kernel->require_support(on_host.get(), &strike.reply);

  std::vector<std::vector<uint8_t>> copies;
  for (attndiff_tensor& tensor : on_host.tensors()) {
    std::vector<uint8_t>& copy = copies.emplace_back(static_cast<size_t>(extent_bytes(tensor)));
    copy_to_host(copy.data(), tensor.data, copy.size(), strike.stream());
    tensor.data = copy.data();
  }
  const attndiff_call call = on_host.get();
  require_ok(kernel->table->enqueue(kernel->description.self, nullptr, &call, &strike.reply),
             strike.reply);
  for (size_t i = 0; i < copies.size(); ++i) {
    const attndiff_tensor& tensor = strike.call.tensors()[i];
    if (tensor.access != ATTNDIFF_IN)
      copy_to_device(tensor.data, copies[i].data(), copies[i].size(), strike.stream());
  }
}

}  // namespace attndiff::faults
