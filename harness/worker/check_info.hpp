#pragma once

namespace attndiff {

/// What is known of a check, wherever it is made.
struct CheckInfo {
  const char* name;
  /// Where its failure usually comes from, for `explain`. May be null.
  const char* usual_cause = nullptr;
  /// It finds the fault in a tensor that is updated in place, while the output may be right.
  bool is_of_updated_tensor = false;
};

// Those that a worker makes of every call.

inline constexpr CheckInfo kInputsCheck{"inputs", "an input that is used as scratch space"};

/// Of reruns that need not agree in their bits.
inline constexpr CheckInfo kRerunOutputCheck{"rerun_output"};

}  // namespace attndiff
