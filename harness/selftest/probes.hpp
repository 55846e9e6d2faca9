// For each seeded fault, the case in which it acts. All of this is fixed before anything runs.
#pragma once

#include <string>
#include <vector>

#include "cases/case.hpp"
#include "reports/store/verdict.hpp"

namespace attndiff::selftest {

struct Probe {
  std::string fault;
  /// What turns a small bf16 decode into a call that the fault spoils. `$half` is half the length,
  /// and `$more` eight more.
  std::string axes{};
  /// A generator to try after normal and telescope.
  std::string inputs{};
  /// For the implementation's name. `$length` is the length.
  std::string options{};
  /// The one verdict that counts as a catch.
  Verdict symptom = Verdict::wrong;
  /// 1 for a fault that needs a last tile which is not full.
  int64_t extra_keys = 0;
  /// Axes of a case that must run before, on which the fault does nothing. `$less` is one key less.
  std::string earlier{};
  int64_t repeat = 1;
  /// The fault is not active at a shorter length, or without a GPU.
  int64_t least_keys = 0;
  bool needs_gpu = false;
  bool takes_gigabytes = false;
  /// With its usual parameters, no case of a quick part is large enough to show it.
  bool needs_large_case = false;

  /// With the placeholders filled in.
  std::string implementation(int64_t length) const;
  Case case_at(int64_t length, const std::string& generator, const std::string& changes = "") const;
  bool is_active(int64_t length, bool on_gpu) const {
    return length >= least_keys && (on_gpu || !needs_gpu);
  }
};

/// One for each fault. Where `small`, limits such as 2^32 are lowered, to need little memory.
std::vector<Probe> all_probes(bool small, bool on_gpu);

}  // namespace attndiff::selftest
