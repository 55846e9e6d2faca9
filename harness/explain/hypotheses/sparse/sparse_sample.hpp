#pragma once

#include "harness/explain/hypotheses/model.hpp"
#include "harness/operators/sparse/selected_keys.hpp"

namespace attndiff::explain {

/// Null for a sample of another operator.
inline const SelectedKeys* selected_keys(const Sample& sample) {
  return dynamic_cast<const SelectedKeys*>(sample.gathered.get());
}

}  // namespace attndiff::explain
