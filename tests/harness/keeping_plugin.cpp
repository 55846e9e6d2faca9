// Wraps the host plug-in that the option `wraps` names. For as long as a plan lives, the tensor
// that `keeps` names has the contents of the plan's first call.
#include <dlfcn.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "attndiff/plugin.h"
#include "numeric/formats.hpp"

namespace {

struct Keeper {
  const attndiff_plugin* inner = nullptr;
  std::string keeps;
  std::vector<uint8_t> kept;
};

Keeper& keeper() {
  static Keeper state;
  return state;
}

int32_t describe(const attndiff_option* options, int64_t count, attndiff_description* description,
                 attndiff_reply* reply) {
  void* library = nullptr;
  for (const attndiff_option& option : std::span(options, count)) {
    if (std::string_view(option.name) == "keeps") keeper().keeps = option.value;
    if (std::string_view(option.name) == "wraps") library = dlopen(option.value, RTLD_NOW);
  }
  if (library == nullptr) return attndiff_fail(reply, ATTNDIFF_ERROR, "nothing to wrap");
  keeper().inner = reinterpret_cast<decltype(&attndiff_plugin_entry)>(
      dlsym(library, "attndiff_plugin_entry"))(ATTNDIFF_ABI_VERSION);
  return keeper().inner->describe(nullptr, 0, description, reply);
}

int32_t prepare(void* self, const attndiff_call* call, void** plan, attndiff_reply* reply) {
  keeper().kept.clear();
  const auto inner = keeper().inner->prepare;
  return inner != nullptr ? inner(self, call, plan, reply) : ATTNDIFF_OK;
}

int32_t enqueue(void* self, void* plan, const attndiff_call* call, attndiff_reply* reply) {
  std::vector<attndiff_tensor> tensors(call->tensors, call->tensors + call->tensor_count);
  for (attndiff_tensor& tensor : tensors) {
    if (tensor.name != keeper().keeps) continue;
    int64_t elements = 1;
    for (int64_t i = 0; i < tensor.rank; ++i) elements += (tensor.shape[i] - 1) * tensor.strides[i];
    const auto* bytes = static_cast<const uint8_t*>(tensor.data);
    const auto format = static_cast<attndiff::Format>(tensor.format);
    if (keeper().kept.empty()) keeper().kept.assign(bytes, bytes + elements * bytes_of(format));
    tensor.data = keeper().kept.data();
  }
  attndiff_call edited = *call;
  edited.tensors = tensors.data();
  return keeper().inner->enqueue(self, plan, &edited, reply);
}

void release(void* self, void* plan) {
  if (keeper().inner->release != nullptr) keeper().inner->release(self, plan);
}

}  // namespace

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  static const attndiff_plugin table = {
      ATTNDIFF_ABI_VERSION, sizeof(attndiff_plugin), describe, nullptr, prepare, enqueue, release};
  return &table;
}
