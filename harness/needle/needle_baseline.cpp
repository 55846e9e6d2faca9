#include "harness/needle/needle_baseline.hpp"

#include <algorithm>
#include <cstdlib>

#include "harness/needle/needle_extension.hpp"
#include "harness/needle/needle_speed.hpp"

namespace attndiff {
namespace {

/// Some tokenizers count two prompts of one aim a little differently.
constexpr int64_t kSameLengthWithinOneIn = 100;

}  // namespace

const Result* needle_counterpart(const ResultIndex& index, const SearchRecord& earlier,
                                 const Result& after, const FailurePolicy& policy) {
  if (earlier.probes.empty()) return nullptr;
  const int64_t length = after.axes.kv_len;
  const bool fails = policy.fails(after.verdict);
  const std::optional<Bracket>& bracket = finding_of(earlier).bracket;
  if (bracket && bracket->last_good < length && length < bracket->first_bad)
    return fails && earlier.first_failure ? &*earlier.first_failure : nullptr;

  const auto above = std::ranges::lower_bound(earlier.probes, length, {}, &Probe::value);
  if (above != earlier.probes.end() && above->value == length)
    return index.deciding(earlier, length);
  if (fails && above != earlier.probes.begin() && policy.fails(std::prev(above)->verdict))
    return index.deciding(earlier, std::prev(above)->value);
  const auto distance = [&](const Probe& probe) { return std::abs(probe.value - length); };
  const Probe nearest = std::ranges::min(earlier.probes, {}, distance);
  const bool is_same =
      distance(nearest) * kSameLengthWithinOneIn <= length && !policy.fails(nearest.verdict);
  return is_same ? index.deciding(earlier, nearest.value) : nullptr;
}

std::optional<std::string> needle_slowdown(const Result& before, const Result& after,
                                           double factor) {
  return slower_than(probe_of(after), probe_of(before), Whose::server, {factor, factor},
                     "in the baseline");
}

}  // namespace attndiff
