#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "reports/gate/obstacles.hpp"
#include "reports/store/result.hpp"
#include "reports/summary/bit_equality.hpp"
#include "reports/summary/never_tested.hpp"

namespace attndiff {

/// The text that ends a sweep. It keeps counts and a few examples, so its memory stays flat.
class Summary {
 public:
  explicit Summary(FailurePolicy policy) : policy_(policy) {}

  void add(const Result& result);

  const FailurePolicy& policy() const { return policy_; }
  const TestedCounts& counts() const { return counts_; }
  int64_t results() const { return counts_.results; }
  int64_t tested() const;
  int64_t failures() const { return counts_.failures; }
  /// Those that fail under any policy.
  int64_t faults() const { return count_if(always_fails); }
  int64_t tested_by(const std::string& implementation) const;

  /// A gate lists the failures itself, since it knows which are new.
  std::string text(const BitEquality& bits, bool with_failures) const;

 private:
  struct Tally {
    std::string implementation;
    std::string device;
    std::map<std::string, int64_t> rounding;  // the tested results that each declaration widened
    std::array<int64_t, kVerdictCount> verdicts{};
    int64_t results = 0;
    int64_t tested = 0;
    int64_t measured = 0;
    int64_t fallbacks = 0;  // results that Eigen judged in place of the GPU oracle
    int64_t called_once = 0;
    int64_t sampled = 0;  // results in which not every row was checked
    double budget_ratio = 0;
    double rel_l2 = 0;
    bool is_traced = false;
    std::map<size_t, bool> kernels;  // by the hash of its name, whether a result of it failed
    BitEquality::Count reruns;
    std::map<std::string, int64_t> unpromised_changes;  // by invariant
    std::map<Verdict, std::vector<Result>> smallest;    // of each verdict but pass and unsupported
    std::map<std::string, std::pair<int64_t, std::string>>
        reasons;  // for unsupported, by their words
  };

  template <typename Predicate>
  int64_t count_if(Predicate is_counted) const {
    int64_t count = 0;
    for (const Tally& tally : tallies_) {
      for (size_t i = 0; i < kVerdictCount; ++i)
        count += is_counted(static_cast<Verdict>(i)) ? tally.verdicts[i] : 0;
    }
    return count;
  }

  std::string findings_text(bool failing) const;
  std::string untested_text() const;
  std::string verdict_table() const;
  std::string bit_table(const BitEquality& bits) const;
  std::string notes_text() const;

  FailurePolicy policy_;
  std::vector<Tally> tallies_;
  TestedCounts counts_;
  NeverTested never_tested_;
};

}  // namespace attndiff
