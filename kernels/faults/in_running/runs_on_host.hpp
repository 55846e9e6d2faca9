#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct RunsOnHost {
  static constexpr Fault kFault{
      .name = "runs-on-host",
      .kind = "work runs on the host",
      .summary = "the tensors are copied to the host, where the CPU does the work",
      .operators = "attention",
      .probe = {.axes = "q_len=512 heads=64 window=1k",
                .symptom = Symptom::slow,
                .needs_gpu = true},
  };

  /// Downloads every tensor, runs the Eigen kernel, and uploads the outputs.
  static void inflict(Strike& strike) {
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
};

}  // namespace attndiff::faults
