#pragma once

#include "harness/explain/hypotheses/key_ranges.hpp"
#include "harness/explain/hypotheses/keys/range_fault.hpp"

namespace attndiff::explain {

inline Guesses stale_tile(const Sample& s, size_t row, bool in_k, bool in_v,
                          const std::string& tensors) {
  Guesses guesses;
  const RowKeys truth = keys_seen(model_of(s, {&row, 1}));
  for (int64_t tile = 16; tile <= 256 && tile < s.problem.keys_of(s.rows[row]).end; tile *= 2) {
    const RangeFault fault = [=](Model& m, KeyRange range) {
      m.source.read = [=, read = m.source.read](Role role, int64_t sequence, int64_t head,
                                                int64_t position, double* out) {
        const bool is_stale = role != Role::q && (role == Role::k ? in_k : in_v) &&
                              position >= tile && is_within(position, range);
        read(role, sequence, head, is_stale ? position - tile : position, out);
      };
    };
    add_range_guesses(s, row, truth, fault, tile,
                      "read from " + std::to_string(tile) + " keys earlier in " + tensors, guesses);
  }
  return guesses;
}

}  // namespace attndiff::explain
