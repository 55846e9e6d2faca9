// `merge-states`: the control of the operator "merge_states". One lane takes one element.
#include <cmath>

#include "kernels/builtin/element.hpp"
#include "kernels/builtin/options.hpp"
#include "kernels/builtin/read_call.hpp"
#include "runtime/for_each_index.hpp"

namespace attndiff::merge_states {
namespace {

struct MergeElement {
  /// Of a tensor whose dimensions from `first` on are the batch, the head and the query.
  __device__ int64_t offset_in(const attndiff_tensor& tensor, int first, int64_t row) const {
    const int64_t* strides = tensor.strides + first;
    return row / out.shape[2] / out.shape[1] * strides[0] +
           row / out.shape[2] % out.shape[1] * strides[1] + row % out.shape[2] * strides[2];
  }

  __device__ void operator()(int64_t index) const {
    const int64_t row = index / out.shape[3];
    const int64_t channel = index % out.shape[3];
    const float* lses = static_cast<const float*>(part_lses.data) + offset_in(part_lses, 1, row);
    const int64_t first = offset_in(part_outs, 1, row) + channel * part_outs.strides[4];
    const auto format = static_cast<Format>(out.format);

    float largest = -INFINITY;
    for (int64_t part = 0; part < part_lses.shape[0]; ++part)
      largest = fmaxf(largest, lses[part * part_lses.strides[0]]);
    float total = 0;
    float sum = 0;
    for (int64_t part = 0; part < part_lses.shape[0]; ++part) {
      const float own = lses[part * part_lses.strides[0]];
      // An empty part's output may hold anything.
      if (own == -INFINITY) continue;
      const float weight = expf(own - largest);
      total += weight;
      sum += weight * load_element(format, part_outs.data, first + part * part_outs.strides[0]);
    }
    store_element(format, out.data, offset_in(out, 0, row) + channel * out.strides[3],
                  total == 0 ? 0 : sum / total);
    if (lse.data != nullptr && channel == 0)
      static_cast<float*>(lse.data)[offset_in(lse, 0, row)] = largest + logf(total);
  }

  attndiff_tensor part_outs;
  attndiff_tensor part_lses;
  attndiff_tensor out;
  attndiff_tensor lse;
};

int32_t describe(const attndiff_option* given, int64_t count, attndiff_description* description,
                 attndiff_reply* reply) {
  return status_of(reply, [&] {
    static constexpr const char* kOperators[] = {"merge_states", nullptr};
    static constexpr const char* kNames[] = {"part_outs", "part_lses", "out", "lse", nullptr};
    PluginOptions(given, count).reject_unknown();
    description->name = "merge-states";
    description->version = "1";
    description->memory = ATTNDIFF_MEMORY_NATIVE;
    description->operators = kOperators;
    description->names = kNames;
    return ATTNDIFF_OK;
  });
}

int32_t enqueue(void* /*self*/, void* /*plan*/, const attndiff_call* call, attndiff_reply* reply) {
  return status_of(reply, [&] {
    const attndiff_tensor* part_outs = attndiff_find_tensor(call, "part_outs");
    refuse_unless(part_outs != nullptr && part_outs->rank == 5, "part_outs must have rank 5");
    const attndiff_tensor* lse = attndiff_find_tensor(call, "lse");
    const attndiff_tensor& out = required_tensor(*call, "out");
    for_each_index(out.shape[0] * out.shape[1] * out.shape[2] * out.shape[3],
                   MergeElement{*part_outs, required_tensor(*call, "part_lses"), out,
                                lse != nullptr ? *lse : attndiff_tensor{}});
    return ATTNDIFF_OK;
  });
}

}  // namespace
}  // namespace attndiff::merge_states

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  namespace merge_states = attndiff::merge_states;
  static const attndiff_plugin table = {ATTNDIFF_ABI_VERSION,
                                        sizeof(attndiff_plugin),
                                        merge_states::describe,
                                        nullptr,
                                        nullptr,
                                        merge_states::enqueue,
                                        nullptr};
  return &table;
}
