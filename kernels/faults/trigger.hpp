#pragma once

#include <cstdint>

#include "attndiff/plugin.h"
#include "kernels/builtin/options.hpp"

namespace attndiff {

inline int64_t longest_kv_len(const attndiff_call& call) {
  const attndiff_tensor* k = attndiff_find_tensor(&call, "k");
  return attndiff_integer(&call, "max_kv_len", k != nullptr ? k->shape[2] : 0);
}

/// Decides which calls a fault strikes.
class Trigger {
 public:
  explicit Trigger(PluginOptions& options) : from_(options.take_count("from", 1)) {}

  bool fires(const attndiff_call& call) const { return longest_kv_len(call) >= from_; }

 private:
  int64_t from_;
};

}  // namespace attndiff
