#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace attndiff {

enum class Verdict { pass, drift, slow, inconclusive, unsupported, wrong, error, crash, hang };

inline constexpr size_t kVerdictCount = 9;
inline constexpr std::array<std::string_view, kVerdictCount> kVerdictNames = {
    "pass", "drift", "slow", "inconclusive", "unsupported", "wrong", "error", "crash", "hang"};

constexpr std::string_view name_of(Verdict verdict) {
  return kVerdictNames[static_cast<size_t>(verdict)];
}

constexpr bool always_fails(Verdict verdict) {
  return verdict >= Verdict::wrong;
}

/// False where the result says nothing of whether the implementation is right.
constexpr bool is_tested(Verdict verdict) {
  return verdict != Verdict::unsupported && verdict != Verdict::inconclusive;
}

/// Which verdicts fail a run: those that always do, and those added by --fail-on.
class FailurePolicy {
 public:
  /// Throws InputError for `pass` or an unknown name.
  void fail_on(std::string_view name);
  bool fails(Verdict verdict) const {
    return always_fails(verdict) || added_[static_cast<size_t>(verdict)];
  }
  std::vector<std::string> added() const;

 private:
  std::array<bool, kVerdictCount> added_{};
};

}  // namespace attndiff
