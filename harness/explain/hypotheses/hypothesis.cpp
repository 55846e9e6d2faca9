#include "harness/explain/hypotheses/hypothesis.hpp"

namespace attndiff::explain {

const Hypotheses& all_hypotheses() {
  static const Hypotheses table = [] {
    Hypotheses all;
    for (const auto group :
         {option_hypotheses, mask_hypotheses, softmax_hypotheses, key_hypotheses, tile_hypotheses,
          address_hypotheses, stride_hypotheses, format_hypotheses, cache_hypotheses,
          sparse_hypotheses, output_hypotheses}) {
      for (const Hypothesis& hypothesis : group()) all.push_back(hypothesis);
    }
    return all;
  }();
  return table;
}

}  // namespace attndiff::explain
