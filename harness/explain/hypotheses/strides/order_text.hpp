#pragma once

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline const char* order_text(Order order) {
  return order == Order::bhsd ? "[batch, heads, length, channels]"
                              : "[batch, length, heads, channels]";
}

}  // namespace attndiff::explain
