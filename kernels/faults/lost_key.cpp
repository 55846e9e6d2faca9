// A seeded fault: the last row of the longest sequence loses the oldest key that it should see.
#include <algorithm>

#include "kernels/faults/trigger.hpp"
#include "kernels/faults/wrapper.hpp"

namespace attndiff {
namespace {

/// A row that saw one key gets a window of 0, which by the operator's definition hides that key.
void narrow_window(EditedCall& call) {
  const int64_t kv_len = longest_kv_len(call.get());
  const int64_t seen = std::min(kv_len, attndiff_integer(&call.get(), "window", kv_len));
  if (seen > 0) call.set_integer("window", seen - 1);
}

}  // namespace

const Fault kFault = {.name = "lost-key", .needs = "window", .strike = narrow_window};

}  // namespace attndiff
