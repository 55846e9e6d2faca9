#pragma once

#include "harness/explain/hypotheses/addresses/key_lengths.hpp"
#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {

inline Guesses lengths_ignored(const Sample& s, size_t /*row*/) {
  if (!has_plain_tensors(s) || s.axes.layout == Layout::dense) return {};
  return {
      altered("every sequence is taken to have as many keys as the longest",
              [](Model& m) { use_key_lengths(m, [&](int64_t) { return m.sample.axes.kv_len; }); }),
      altered("the padding after the keys is taken for keys", [](Model& m) {
        const Case& c = m.sample.axes;
        if (c.layout == Layout::right_padded)
          use_key_lengths(m, [&](int64_t) { return c.kv_len + c.padding; });
      })};
}

inline constexpr Hypothesis kLengthsIgnored{"lengths-ignored", lengths_ignored};

}  // namespace attndiff::explain
