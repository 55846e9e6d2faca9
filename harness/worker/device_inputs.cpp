#include "harness/worker/device_inputs.hpp"

#include <array>

namespace attndiff {

InputSpec DeviceInputs::on_device(InputSpec spec) {
  if (is_host_ || !spec.has_files()) return spec;
  const std::array tensors = {&spec.files.q, &spec.files.k, &spec.files.v};
  if (uploaded_ != spec.files.q.values) {
    clear();
    for (const FileTensor* tensor : tensors) {
      const int64_t channels = tensor == &spec.files.v ? spec.v_head_dim : spec.head_dim;
      const int64_t elements = tensor->sequences * tensor->heads * tensor->length * channels;
      arena_.add({.name = "a buffer of the harness",
                  .bytes = static_cast<uint64_t>(elements * bytes_of(tensor->format)),
                  .values = tensor->values});
    }
    arena_.commit();
    uploaded_ = spec.files.q.values;
  }
  for (size_t i = 0; i < tensors.size(); ++i) tensors[i]->values = arena_.pointer(i);
  return spec;
}

void DeviceInputs::clear() {
  arena_.clear();
  uploaded_ = nullptr;
}

}  // namespace attndiff
