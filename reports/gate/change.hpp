#pragma once

#include <array>
#include <string_view>

namespace attndiff {

enum class Change {
  new_failure,
  coverage_lost,
  too_slow,
  known_failure,
  fixed,
  error_grown,
  bits_changed,
  slower,
  kernel_changed
};

inline constexpr size_t kChangeCount = 9;
inline constexpr std::array<std::string_view, kChangeCount> kChangeNames = {
    "new failure", "coverage lost", "too slow", "known failure", "fixed",
    "error grown", "bits changed",  "slower",   "kernel changed"};

constexpr std::string_view name_of(Change change) {
  return kChangeNames[static_cast<size_t>(change)];
}

constexpr bool fails_gate(Change change) {
  return change <= Change::too_slow;
}

}  // namespace attndiff
