// A seeded fault: the last row of the longest sequence loses the oldest key that it should see.
#include <algorithm>

#include "kernels/builtin/status.hpp"
#include "kernels/faults/trigger.hpp"
#include "kernels/faults/wrapper.hpp"

namespace attndiff {
namespace {

/// A row that saw one key gets a window of 0, which by the operator's definition hides that key.
void narrow_window(EditedCall& call) {
  // With either, the edge of a window cannot be put on the key that the last row sees first.
  if (attndiff_integer(&call.get(), "top_left", 0) != 0 ||
      attndiff_find_tensor(&call.get(), "mask") != nullptr) {
    throw StatusError(ATTNDIFF_UNSUPPORTED, "lost-key cannot spoil a call with top_left or a mask");
  }
  const int64_t kv_len = longest_kv_len(call.get());
  const int64_t chunk = attndiff_integer(&call.get(), "chunk", 0);
  const int64_t in_chunk = chunk > 0 ? (kv_len - 1) % chunk + 1 : kv_len;
  const int64_t seen = std::min(in_chunk, attndiff_integer(&call.get(), "window", kv_len));
  if (seen > 0) call.set_integer("window", seen - 1);
}

}  // namespace

const Fault kFault = {.name = "lost-key", .needs = "window", .strike = narrow_window};

}  // namespace attndiff
