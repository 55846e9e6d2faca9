#pragma once

#include <optional>
#include <string>

#include "harness/checks/reference.hpp"
#include "harness/driver/child_process.hpp"
#include "reports/verdict.hpp"

namespace attndiff {

enum class DeviceChoice { automatic, cpu, gpu };

inline constexpr Seconds kDefaultTimeout{30};
inline constexpr const char* kDefaultPython = "python3";

/// How cases are run and judged, whichever they are.
struct Settings {
  std::string program = "attndiff";  // as a command line should name it
  DeviceChoice device = DeviceChoice::automatic;
  std::string python = kDefaultPython;
  Seconds timeout = kDefaultTimeout;
  std::optional<Seconds> first_call_timeout;
  std::optional<Seconds> load_timeout;
  RowChoice rows;
  int64_t repeat = 1;  // reruns of each call
  std::optional<double> max_rel_l2;
  std::optional<double> max_slowdown;  // against the first implementation
  FailurePolicy policy;

  /// A first call may compile kernels.
  Seconds first_call_limit() const { return first_call_timeout.value_or(4 * timeout); }
  /// Importing a large library from a network file system takes longer than most calls.
  Seconds load_limit() const {
    return load_timeout.value_or(std::max(first_call_limit(), Seconds{120}));
  }
};

}  // namespace attndiff
