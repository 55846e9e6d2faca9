// Built at configure time, to learn whether a GPU compiler can build this project.
#include "numeric/formats.hpp"
#include "runtime/device_info.hpp"
#include "runtime/event.hpp"

__global__ void probe(attndiff::Fp16* values) {
  const float value = attndiff::to_float(values[threadIdx.x]);
  values[threadIdx.x] = attndiff::from_float<attndiff::Fp16>(__shfl_xor(value, 1));
}

void launch_probe(attndiff::Fp16* values) {
  hipLaunchKernelGGL(probe, 1, attndiff::query_device().wave_size, 0, nullptr, values);
}
