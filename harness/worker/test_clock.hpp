// The project's own tests set ATTNDIFF_TEST_CLOCK, so that no verdict of theirs depends on how busy
// the machine is. It replaces the times that speed is judged by, and no time limit.
#pragma once

#include <cstdlib>
#include <optional>
#include <string_view>

#include "cases/axis.hpp"

namespace attndiff {

inline std::string_view test_clock() {
  const char* value = std::getenv("ATTNDIFF_TEST_CLOCK");
  return value != nullptr ? value : "";
}

/// With a number, whatever has just ended took that many seconds. It is read each time, so that a
/// test's plug-in can say how long its call was.
inline std::optional<double> scripted_seconds() {
  return parse_real(test_clock());
}

/// With "cpu", a call takes as long as the host's CPU worked on it.
inline bool is_timed_by_cpu() {
  return test_clock() == "cpu";
}

}  // namespace attndiff
