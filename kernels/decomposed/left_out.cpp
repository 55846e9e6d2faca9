// Takes the place of gpu/libdecomposed.so in a build with no GEMM library, to say why it is
// missing.
#include "attndiff/plugin.h"

namespace {

int32_t decline(attndiff_reply* reply) {
  return attndiff_fail(reply, ATTNDIFF_UNSUPPORTED, ATTNDIFF_BLAS_PROBLEM);
}

}  // namespace

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  static const attndiff_plugin table = {
      .abi_version = ATTNDIFF_ABI_VERSION,
      .size = sizeof(attndiff_plugin),
      .describe = [](auto, auto, auto, attndiff_reply* reply) { return decline(reply); },
      .supports = nullptr,
      .prepare = nullptr,
      .enqueue = [](auto, auto, auto, attndiff_reply* reply) { return decline(reply); },
      .release = nullptr};
  return &table;
}
