#include "harness/search/threshold_search.hpp"

#include <algorithm>

#include "numeric/hash.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

constexpr int64_t kMillion = 1 << 20;

using Spans = std::vector<std::pair<int64_t, int64_t>>;

Spans spans_of(const SearchOutcome& outcome) {
  Spans spans;
  for (const FailingRange& range : outcome.failing) spans.emplace_back(range.first, range.last);
  return spans;
}

SearchOutcome search_band(int64_t first, int64_t last, Verdict verdict = Verdict::wrong,
                          const FailurePolicy& policy = {}) {
  return search_thresholds(1, kMillion, policy, [=](int64_t n) {
    return n >= first && n <= last ? verdict : Verdict::pass;
  });
}

/// Spread evenly over the octaves of 1..1M.
int64_t drawn_length(uint64_t draw) {
  return 1 + static_cast<int64_t>(hash_of(1, draw, 0) %
                                  (uint64_t{1} << (1 + hash_of(1, draw, 1) % 19)));
}

TEST_CASE("any threshold in 1..1M is found exactly, in at most 120 probes") {
  for (uint64_t draw = 0; draw < 200; ++draw) {
    const int64_t threshold = drawn_length(draw) + 1;
    const SearchOutcome outcome = search_band(threshold, kMillion);
    REQUIRE(spans_of(outcome) == Spans{{threshold, kMillion}});
    CHECK(outcome.failing[0].good_before == threshold - 1);
    CHECK(outcome.probes.size() <= 120);
  }
}

TEST_CASE("any band that spans a factor of two is found with both its ends") {
  for (uint64_t draw = 0; draw < 200; ++draw) {
    const int64_t first = drawn_length(draw);
    CHECK(spans_of(search_band(first, 2 * first)) == Spans{{first, 2 * first}});
  }
}

TEST_CASE("failing everywhere has no last good value, and passing everywhere no range") {
  CHECK_FALSE(search_band(1, kMillion).failing.at(0).good_before);
  CHECK(search_band(0, 0).failing.empty());
}

TEST_CASE("drift fails only where the policy says so") {
  FailurePolicy policy;
  CHECK(search_band(70'000, kMillion, Verdict::drift, policy).failing.empty());
  policy.fail_on("drift");
  CHECK(spans_of(search_band(70'000, kMillion, Verdict::drift, policy)) ==
        Spans{{70'000, kMillion}});
}

TEST_CASE("an unsupported value is neither good nor bad") {
  const SearchOutcome outcome = search_thresholds(1, 4096, {}, [](int64_t n) {
    if (n % 16 != 0) return Verdict::unsupported;
    return n > 1000 ? Verdict::crash : Verdict::pass;
  });
  REQUIRE(spans_of(outcome) == Spans{{1008, 4096}});
  CHECK(outcome.failing[0].good_before == 992);
}

TEST_CASE("a short range is probed whole") {
  const auto lone = [](int64_t n) { return n == 541 ? Verdict::wrong : Verdict::pass; };
  CHECK(spans_of(search_thresholds(500, 560, {}, lone)) == Spans{{541, 541}});
}

TEST_CASE("a hang is found exactly without waiting on the whole grid") {
  const SearchOutcome outcome = search_band(100, kMillion, Verdict::hang);
  CHECK(spans_of(outcome) == Spans{{100, kMillion}});
  CHECK(std::ranges::count(outcome.probes, Verdict::hang, &Probe::verdict) <= 10);
}

}  // namespace
}  // namespace attndiff
