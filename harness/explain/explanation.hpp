#pragma once

#include "harness/explain/axis_study.hpp"
#include "harness/explain/error_map.hpp"
#include "harness/explain/measurement.hpp"
#include "harness/explain/recurrence.hpp"
#include "harness/explain/rounding_advice.hpp"
#include "harness/explain/trial.hpp"

namespace attndiff::explain {

/// What is known of a failure before it is run again.
struct Lead {
  Case axes;
  Verdict verdict = Verdict::wrong;
  std::optional<Twins> twins{};
  std::vector<Case> earlier{};  // those that its worker ran before it, in order
};

struct Explanation {
  Recurrence recurrence;
  std::optional<Twins> twins;
  Result smallest;
  std::optional<Result> neighbour;
  std::vector<AxisFinding> axes;
  std::optional<Specimen> wrong_output;  // of the smallest case
  std::vector<ErrorMap> error_maps;
  Diagnosis diagnosis;
  Measurement measurement;
  std::vector<RoundingAdvice> rounding;
  /// What a reference that reads its own wrong rows says if it finds no cause. May be null.
  const char* without_account = nullptr;
  /// Smaller cases failed only in a worker that had run others, so the case is left as it was.
  bool depends_on_history = false;
  bool ran_out_of_time = false;
  int64_t runs = 0;

  bool recurred() const { return recurrence.failures > 0 || recurrence.after; }
};

/// Starts no new case after `time_limit`.
Explanation explain_failure(const Lead& lead, Implementation& implementation,
                            const Settings& settings, Seconds time_limit);

}  // namespace attndiff::explain
