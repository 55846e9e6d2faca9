#pragma once

#include <atomic>

#include "cases/inputs/tensor_mask.hpp"
#include "harness/audit/call/call_values.hpp"
#include "oracles/softmax/eigen_oracle.hpp"

namespace attndiff::audit {

inline constexpr const char* kFiniteInputsCheck = "finite_inputs";
inline constexpr float kEndlessBias = std::numeric_limits<float>::infinity();

inline bool has_bad_options(const Problem& problem) {
  const auto is_number = [](float sink) { return sink < kEndlessBias; };
  return !std::ranges::all_of(problem.sinks, is_number) || !are_finite(problem.alibi_slopes);
}

/// The call's values for an oracle, with zero for NaN and infinity. It refers to both arguments.
inline InputSource source_of(const CallValues& call, std::atomic<bool>& saw_bad_input) {
  InputSource source;
  source.read = [&](Role role, int64_t sequence, int64_t head, int64_t position, double* out) {
    if (!call.read(role, sequence, head, position, out)) saw_bad_input = true;
  };
  if (call.has_mask()) {
    source.add_mask = [&](const RowId& row, KeyRange keys, double* scores) {
      for (int64_t j = 0; j < keys.count(); ++j) {
        if (const float bias = call.bias(row, keys.first + j); bias < kEndlessBias) {
          scores[j] += bounded(bias);
        } else {
          saw_bad_input = true;
        }
      }
    };
  }
  if (call.dropout_mask) {
    source.drop = [&](const RowId& row, KeyRange keys, double* weights) {
      for (int64_t j = 0; j < keys.count(); ++j) weights[j] *= call.kept(row, keys.first + j);
    };
  }
  return source;
}

}  // namespace attndiff::audit
