#pragma once

#include <string>
#include <vector>

#include "harness/explain/fit.hpp"

namespace attndiff::explain {

/// How one hypothesis, or one description, fared.
struct Account {
  std::string name;
  std::string text;  // with the numbers that fit `axes`
  Case axes;
  int64_t specimens = 0;  // how many it reproduces
  Fit fit = Fit::none;    // at `axes`
  Fit weakest_fit = Fit::full;
  bool is_steady = false;        // the same numbers fit every specimen
  bool is_measured = false;      // no hypothesis, but read from the weights
  int64_t rows_taken_apart = 0;  // or else from the terms of that many wrong rows
};

struct Diagnosis {
  int64_t specimens = 0;
  /// These reproduce every wrong row of every specimen. One is the cause; several are a tie.
  std::vector<Account> confirmed;
  /// These reproduce only some, or there was nothing to confirm them on.
  std::vector<Account> unconfirmed;
  std::vector<std::string> rejected;
  bool is_complete = true;

  const Account* cause() const { return confirmed.size() == 1 ? confirmed.data() : nullptr; }
};

/// Tests every hypothesis on the specimens that are telling. It sees outputs and nothing of the
/// implementation. The easiest to read should come first; numbers are given for the last.
/// If time runs out, nothing is confirmed: a hypothesis that was not reached might fit as well.
/// Where the weights are `described`, it does not search for ranges of keys, which is slow.
Diagnosis diagnose(std::span<const Specimen> specimens, bool described, bool is_recording,
                   const std::function<bool()>& has_time);

}  // namespace attndiff::explain
