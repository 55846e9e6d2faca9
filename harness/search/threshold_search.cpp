#include "harness/search/threshold_search.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace attndiff {
namespace {

/// A range this short is probed whole.
constexpr int64_t kExhaustiveLength = 64;
/// A range that spans few powers of two gets this many even steps as well.
constexpr int64_t kEvenSteps = 16;
/// How far from an untestable midpoint to look for a value that can be tested.
constexpr int64_t kLongestDetour = 32;
/// Each hang costs a whole timeout, so after one the grid leaps ahead by this factor.
constexpr int64_t kLeapAfterHang = 16;

std::set<int64_t> grid(int64_t first, int64_t last) {
  std::set<int64_t> values = {first, last};
  for (int64_t power = 1; power - 1 <= last; power *= 2)
    values.insert({power - 1, power, power + 1, power + power / 2});
  const int64_t steps = last - first < kExhaustiveLength ? last - first
                        : last < 8 * first               ? kEvenSteps
                                                         : 0;
  for (int64_t step = 1; step < steps; ++step) values.insert(first + (last - first) * step / steps);
  std::erase_if(values, [&](int64_t value) { return value < first || value > last; });
  return values;
}

class Search {
 public:
  Search(const FailurePolicy& policy, const std::function<Verdict(int64_t)>& verdict_at)
      : policy_(policy), verdict_at_(verdict_at) {}

  void survey(int64_t first, int64_t last) {
    int64_t resume_at = first;
    for (const int64_t value : grid(first, last)) {
      if (value < resume_at && value != last) continue;
      if (probe(value) == Verdict::hang) resume_at = value * kLeapAfterHang;
    }
  }

  void refine() {
    const std::vector<Probe> known = telling_probes();
    for (size_t i = 1; i < known.size(); ++i) {
      if (fails(known[i - 1]) != fails(known[i])) bisect(known[i - 1], known[i].value);
    }
  }

  SearchOutcome outcome() const {
    SearchOutcome outcome;
    for (const auto& [value, verdict] : verdicts_) outcome.probes.push_back({value, verdict});
    std::optional<int64_t> last_good;
    bool in_range = false;
    for (const Probe& known : telling_probes()) {
      if (fails(known)) {
        if (!in_range) outcome.failing.push_back({known.value, known.value, last_good});
        outcome.failing.back().last = known.value;
      } else {
        last_good = known.value;
      }
      in_range = fails(known);
    }
    return outcome;
  }

 private:
  Verdict probe(int64_t value) {
    const auto found = verdicts_.find(value);
    return found != verdicts_.end() ? found->second
                                    : verdicts_.emplace(value, verdict_at_(value)).first->second;
  }

  bool fails(const Probe& known) const { return policy_.fails(known.verdict); }
  /// A value that could not be tested is neither good nor bad.
  bool tells(Verdict verdict) const { return is_tested(verdict) || policy_.fails(verdict); }

  std::vector<Probe> telling_probes() const {
    std::vector<Probe> known;
    for (const auto& [value, verdict] : verdicts_) {
      if (tells(verdict)) known.push_back({value, verdict});
    }
    return known;
  }

  std::optional<Probe> probe_between(int64_t low, int64_t high) {
    const int64_t middle = low + (high - low) / 2;
    for (int64_t i = 0; i <= 2 * kLongestDetour; ++i) {
      const int64_t value = middle + (i % 2 == 1 ? (i + 1) / 2 : -i / 2);
      if (value > low && value < high && tells(probe(value))) return Probe{value, probe(value)};
    }
    return std::nullopt;
  }

  void bisect(Probe low, int64_t high) {
    while (const std::optional<Probe> middle = probe_between(low.value, high)) {
      if (fails(*middle) == fails(low)) {
        low = *middle;
      } else {
        high = middle->value;
      }
    }
  }

  const FailurePolicy& policy_;
  const std::function<Verdict(int64_t)>& verdict_at_;
  std::map<int64_t, Verdict> verdicts_;
};

}  // namespace

SearchOutcome search_thresholds(int64_t first, int64_t last, const FailurePolicy& policy,
                                const std::function<Verdict(int64_t)>& verdict_at) {
  Search search(policy, verdict_at);
  search.survey(first, last);
  search.refine();
  return search.outcome();
}

}  // namespace attndiff
