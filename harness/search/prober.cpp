#include "harness/search/prober.hpp"

#include <algorithm>
#include <bit>

namespace attndiff {
namespace {

/// How far from an untestable midpoint to look for a value that can be tested.
constexpr int64_t kLongestDetour = 32;
constexpr int64_t kLeapAfterHang = 16;
constexpr int64_t kGallopFactor = 4;

/// The value strictly between the two that has the most factors of two. There must be one.
int64_t roundest_between(Interval ends) {
  const int64_t most = ends.last - 1;
  return most & -static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(ends.first ^ most)));
}

}  // namespace

Prober::Prober(const FailurePolicy& policy, VerdictAt verdict_at,
               std::function<bool(int64_t)> is_possible)
    : policy_(policy), verdict_at_(std::move(verdict_at)), is_possible_(std::move(is_possible)) {}

Verdict Prober::call(int64_t value) {
  const Verdict verdict = verdict_at_(value);
  ++calls_;
  hangs_ += verdict == Verdict::hang ? 1 : 0;
  return verdict;
}

const Probe& Prober::probe(int64_t value) {
  if (const auto found = probes_.find(value); found != probes_.end()) return found->second;
  Probe fresh{value, Verdict::inconclusive, 0};
  if (!is_possible_ || is_possible_(value)) {
    const Verdict verdict = call(value);
    fresh = {value, verdict, 1, policy_.fails(verdict) ? 1 : 0};
  }
  return probes_.emplace(value, fresh).first->second;
}

Seen Prober::at(int64_t value) {
  const Probe& known = probe(value);
  if (known.failed()) return Seen::fails;
  return known.tells() ? Seen::passes : Seen::untested;
}

const Probe& Prober::retry(int64_t value) {
  const bool is_new = !probes_.contains(value);
  if (const Probe& known = probe(value); is_new || !known.tells()) return known;
  const Verdict verdict = call(value);
  Probe& known = probes_.at(value);
  if (policy_.fails(verdict)) {
    if (known.failures++ == 0) known.verdict = verdict;
    ++known.tries;
  } else if (is_tested(verdict)) {
    ++known.tries;
  }
  return known;
}

void Prober::survey(const std::vector<int64_t>& values) {
  int64_t resume_at = 0;
  for (const int64_t value : values) {
    if (value < resume_at && value != values.back()) continue;
    if (probe(value).verdict == Verdict::hang) resume_at = value * kLeapAfterHang;
  }
}

std::optional<int64_t> Prober::testable_between(Interval ends) {
  if (ends.size() <= 2) return std::nullopt;
  const int64_t middle = ends.first + (ends.last - ends.first) / 2;
  // A kernel that takes only some values takes the round ones.
  for (const int64_t value : {middle, roundest_between(ends)}) {
    if (at(value) != Seen::untested) return value;
  }
  for (int64_t distance = 1; distance <= kLongestDetour; ++distance) {
    for (const int64_t value : {middle - distance, middle + distance}) {
      if (value > ends.first && value < ends.last && at(value) != Seen::untested) return value;
    }
  }
  return std::nullopt;
}

Interval Prober::bisect(Interval ends) {
  while (const std::optional<int64_t> middle = testable_between(ends))
    (at(*middle) == at(ends.first) ? ends.first : ends.last) = *middle;
  return ends;
}

std::vector<Probe> Prober::telling(Interval values) const {
  std::vector<Probe> known;
  for (auto entry = probes_.lower_bound(values.first);
       entry != probes_.end() && entry->first <= values.last; ++entry) {
    if (entry->second.tells()) known.push_back(entry->second);
  }
  return known;
}

void bisect_changes(Prober& prober, Interval range) {
  const std::vector<Probe> known = prober.telling(range);
  for (size_t i = 1; i < known.size(); ++i) {
    if (known[i - 1].failed() != known[i].failed())
      prober.bisect({known[i - 1].value, known[i].value});
  }
}

int64_t furthest_holding(int64_t most, const std::function<bool(int64_t)>& holds) {
  int64_t good = 0;
  int64_t bad = most + 1;
  while (bad - good > 1) {
    const int64_t next =
        bad > most ? std::clamp<int64_t>(good * kGallopFactor, 1, most) : good + (bad - good) / 2;
    (holds(next) ? good : bad) = next;
  }
  return good;
}

}  // namespace attndiff
