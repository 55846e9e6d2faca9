#include "harness/search/failure_search.hpp"

#include <algorithm>
#include <cstdlib>

#include "numeric/hash.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

constexpr Interval kWhole{1, 1 << 20};

using FailsAt = std::function<bool(int64_t)>;

/// ATTNDIFF_SEARCH_DRAWS multiplies the number of random triggers.
int64_t draws(int64_t usual) {
  const char* factor = std::getenv("ATTNDIFF_SEARCH_DRAWS");
  return factor == nullptr ? usual : usual * std::stoll(factor);
}

class Dice {
 public:
  explicit Dice(uint64_t seed) : seed_(seed) {}

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(hash_of(seed_, ++rolls_, 0) % (most - least + 1));
  }
  /// Short lengths are as likely as long ones.
  int64_t length(int64_t least, int64_t most) {
    return between(least, std::max(least, most >> between(0, 18)));
  }

 private:
  uint64_t seed_;
  uint64_t rolls_ = 0;
};

struct Searched : SearchOutcome {
  int64_t calls = 0;
  int64_t cost = 0;  // the sum of the values tried
};

Searched search_for(const FailsAt& fails, const SearchOptions& options = {},
                    Interval range = kWhole) {
  Searched searched;
  const auto verdict_at = [&](int64_t value) {
    if (!range.contains(value)) FAIL("it probed " << value);
    ++searched.calls;
    searched.cost += value;
    return fails(value) ? Verdict::wrong : Verdict::pass;
  };
  static_cast<SearchOutcome&>(searched) = search_failures(range, {}, verdict_at, options);
  return searched;
}

std::vector<Region> solid(std::initializer_list<Interval> ranges) {
  std::vector<Region> regions;
  for (const Interval values : ranges) regions.push_back({RegionKind::solid, values});
  return regions;
}

/// `run` residues in a row from `residue`, which may wrap, within `active`.
struct ResidueTrigger {
  int64_t modulus;
  int64_t residue;
  int64_t run;
  Interval active;

  bool has_residue(int64_t n) const { return (n + modulus - residue) % modulus < run; }
  bool operator()(int64_t n) const { return active.contains(n) && has_residue(n); }

  Region region() const {
    Region expected{RegionKind::periodic, active, modulus};
    while (!has_residue(expected.values.first)) ++expected.values.first;
    while (!has_residue(expected.values.last)) --expected.values.last;
    if (residue + run > modulus) expected.residues.push_back({0, residue + run - modulus - 1});
    expected.residues.push_back({residue, std::min(residue + run, modulus) - 1});
    return expected;
  }
};

void check_recovers(const ResidueTrigger& trigger, const SearchOptions& options = {}) {
  CAPTURE(trigger.modulus, trigger.residue, trigger.run, trigger.active.first);
  CHECK(search_for(trigger, options).regions == std::vector{trigger.region()});
}

TEST_CASE("a monotone threshold in 1..1M is exact after at most 120 tries, retries included") {
  Dice dice(1);
  std::vector<int64_t> thresholds = {1, 2, kWhole.last - 300, kWhole.last - 5, kWhole.last};
  for (int64_t i = 0; i < draws(300); ++i) thresholds.push_back(dice.length(2, kWhole.last));
  for (const int64_t threshold : thresholds) {
    CAPTURE(threshold);
    const Searched found =
        search_for([&](int64_t n) { return n >= threshold; }, {.units = {48, 1000}});
    REQUIRE(found.regions == solid({{threshold, kWhole.last}}));
    CHECK(found.failing.at(0).good_before.value_or(0) == threshold - 1);
    CHECK(found.calls <= 120);
  }
}

TEST_CASE("a band that spans a factor of two is recovered, alone or below a threshold") {
  Dice dice(2);
  for (int64_t i = 0; i < draws(100); ++i) {
    const int64_t first = dice.length(1, kWhole.last / 2);
    const Interval band{first, 2 * first};
    CAPTURE(first);
    CHECK(search_for([&](int64_t n) { return band.contains(n); }).regions == solid({band}));
    if (4 * band.last > kWhole.last) continue;
    const Interval tail{dice.between(2 * band.last + 2, kWhole.last), kWhole.last};
    CHECK(search_for([&](int64_t n) { return band.contains(n) || tail.contains(n); }).regions ==
          solid({band, tail}));
  }
}

TEST_CASE("one residue, and a run of them, is recovered for every modulus up to 256") {
  Dice dice(3);
  for (int64_t i = 0; i < draws(255); ++i) {
    const int64_t modulus = 2 + i % 255;
    for (const int64_t run : {int64_t{1}, dice.between(1, modulus * 7 / 8)}) {
      check_recovers({modulus,
                      dice.between(0, modulus - 1),
                      run,
                      {dice.length(1, kWhole.last - 4 * modulus), kWhole.last}});
    }
  }
}

TEST_CASE("a thorough search recovers a pattern in which almost every residue fails") {
  Dice dice(4);
  for (int64_t i = 0; i < draws(60); ++i) {
    const int64_t modulus = dice.between(9, 256);
    check_recovers({modulus,
                    dice.between(0, modulus - 1),
                    dice.between(modulus * 7 / 8, modulus - 1),
                    {dice.length(1, kWhole.last - 4 * modulus), kWhole.last}},
                   {.thorough = true});
  }
}

TEST_CASE("a pattern that the grid meets only at the last value is not taken for a threshold") {
  for (const int64_t modulus : {131, 197, 250, 251})
    check_recovers({modulus, kWhole.last % modulus, 1, {400'000, kWhole.last}});
  check_recovers({2, 0, 1, {1'040'000, kWhole.last}});
}

TEST_CASE("a pattern's end is exact, and so is a threshold beyond it") {
  const ResidueTrigger pattern{64, 1, 15, {4097, 70'022}};
  const Searched found = search_for([&](int64_t n) { return pattern(n) || n >= 300'001; });
  CHECK(found.regions == std::vector{pattern.region(), solid({{300'001, kWhole.last}})[0]});
}

TEST_CASE("a short period inside a longer one is not taken for the pattern") {
  const Searched found = search_for([](int64_t n) { return n % 200 < 150 && n % 2 == 1; });
  REQUIRE(found.regions.size() == 1);
  CHECK(found.regions[0].modulus == 200);
  CHECK(found.regions[0].residues.size() == 75);
}

TEST_CASE("a modulus above 256 is found when asked for, and never misnamed otherwise") {
  const ResidueTrigger trigger{1024, 1, 3, {5000, kWhole.last}};
  check_recovers(trigger, {.max_modulus = 1024});
  for (const Region& region : search_for(trigger).regions) {
    CHECK(region.kind == RegionKind::solid);
    CHECK((trigger(region.values.first) && region.values.size() == 3));
  }
}

TEST_CASE("a pattern that starts early is worked out at short lengths") {
  const Searched found = search_for(ResidueTrigger{251, 77, 1, {1000, kWhole.last}});
  CHECK(found.cost < 25 * kWhole.last);
}

TEST_CASE("where probes are dear, only a thorough search scans") {
  const ResidueTrigger late{251, 77, 1, {500'000, kWhole.last}};
  const Searched cheap = search_for(late, {.scan_up_to = 10'000});
  CHECK(cheap.regions.empty());
  CHECK(cheap.cost < 16 * kWhole.last);
  check_recovers(late, {.thorough = true, .scan_up_to = 10'000});
  check_recovers({251, 77, 1, {9000, kWhole.last}}, {.scan_up_to = 10'000});
}

TEST_CASE("the failing ranges of a pattern are its runs, and those not probed say so") {
  const ResidueTrigger trigger{64, 60, 10, {4097, 20'000}};
  const Searched found = search_for(trigger, {}, {1, 20'000});
  std::vector<int64_t> listed;
  std::vector<int64_t> expected;
  for (const FailingRange& range : found.failing) {
    for (int64_t n = range.first; n <= range.last; ++n) listed.push_back(n);
    const auto probed = [&](int64_t n) {
      return std::ranges::count(found.probes, n, &Probe::value);
    };
    CHECK(range.inferred == (probed(range.first) == 0 || probed(range.last) == 0));
  }
  for (int64_t n = 1; n <= 20'000; ++n) {
    if (trigger(n)) expected.push_back(n);
  }
  CHECK(listed == expected);
  const RegionTally tally = tally_of(found.regions.at(0), found.probes);
  CHECK(tally.failed + tally.inferred == std::ssize(expected));

  const Searched odd = search_for([](int64_t n) { return n % 2 == 1; });
  CHECK(odd.failing.size() < 17'000);
  CHECK(odd.failing.back().last == kWhole.last - 1);
}

TEST_CASE("a flaky region is found with its rate and its start") {
  Dice dice(5);
  int64_t exact = 0;
  for (int64_t i = 0; i < draws(60); ++i) {
    const int64_t start = dice.length(2, kWhole.last / 2);
    const int64_t percent = dice.between(10, 80);
    CAPTURE(start, percent);
    const Searched found =
        search_for([&](int64_t n) { return n >= start && dice.between(1, 100) <= percent; });
    REQUIRE_FALSE(found.regions.empty());
    const Region& region = found.regions[0];
    const RegionTally tally = tally_of(region, found.probes);
    CHECK(region.values.first >= start);
    if (found.regions != std::vector<Region>{{RegionKind::flaky, {start, kWhole.last}}}) continue;
    ++exact;
    CHECK(std::abs(100 * tally.failures / tally.tries - percent) < 25);
  }
  CHECK(exact >= draws(60) * 9 / 10);
}

TEST_CASE("a flaky region is told from the solid one that follows it") {
  Dice dice(6);
  const Searched found =
      search_for([&](int64_t n) { return n > 9000 || (n > 3000 && dice.between(0, 1) == 0); });
  CHECK(found.regions == std::vector<Region>{{RegionKind::flaky, {3001, 9000}},
                                             {RegionKind::solid, {9001, kWhole.last}}});
}

TEST_CASE("failures that follow no rule are reported as seen, in a bounded number of probes") {
  const FailsAt fails = [](int64_t n) { return n > 5000 && hash_of(7, n, 0) % 3 == 0; };
  const Searched found = search_for(fails);
  REQUIRE(found.regions.size() == 1);
  CHECK(found.regions[0].kind == RegionKind::scattered);
  CHECK(found.calls < 3000);
  for (const FailingRange& range : found.failing) {
    for (int64_t n = range.first; n <= range.last; ++n) CHECK(fails(n));
  }
}

TEST_CASE("a ragged slide into drift is bracketed without a scan for patterns") {
  FailurePolicy policy;
  policy.fail_on("drift");
  int64_t calls = 0;
  const SearchOutcome outcome = search_failures(kWhole, policy, [&](int64_t value) {
    ++calls;
    const auto jitter = static_cast<int64_t>(hash_at(1, value) % 4000);
    return value + jitter > 137'000 ? Verdict::drift : Verdict::pass;
  });
  REQUIRE_FALSE(outcome.failing.empty());
  CHECK(Interval{133'001, 137'001}.contains(outcome.failing.front().first));
  CHECK(calls <= 120);
}

TEST_CASE("drift is a region only where the policy says that it fails") {
  const auto verdict_at = [](int64_t n) { return n >= 70'000 ? Verdict::drift : Verdict::pass; };
  FailurePolicy policy;
  CHECK(search_failures(kWhole, policy, verdict_at).regions.empty());
  policy.fail_on("drift");
  CHECK(search_failures(kWhole, policy, verdict_at).regions == solid({{70'000, kWhole.last}}));
}

TEST_CASE("a short range is probed whole") {
  const auto lone = [](int64_t n) { return n == 541; };
  CHECK(search_for(lone, {.max_modulus = 1}, {500, 560}).regions == solid({{541, 541}}));
}

TEST_CASE("the neighbours of page and tile multiples are probed") {
  for (const int64_t lone : {3 * 1000 + 1, 64 * 1000 - 1, 5 * 128 + 1}) {
    CHECK(search_for([&](int64_t n) { return n == lone; }, {.units = {1000}}).regions ==
          solid({{lone, lone}}));
  }
}

TEST_CASE("values that cannot be tested hide neither a pattern nor a threshold") {
  const auto only = [](const FailsAt& takes, const FailsAt& fails) {
    return search_failures(kWhole, {},
                           [&](int64_t n) {
                             return !takes(n)  ? Verdict::unsupported
                                    : fails(n) ? Verdict::wrong
                                               : Verdict::pass;
                           })
        .regions;
  };
  CHECK(only([](int64_t n) { return n % 16 == 0; }, [](int64_t n) { return n % 64 == 48; }) ==
        std::vector<Region>{{RegionKind::periodic, {48, kWhole.last - 16}, 64, {{48, 48}}}});
  CHECK(only([](int64_t n) { return n % 256 == 0; }, [](int64_t n) { return n > 70'000; }) ==
        solid({{70'144, kWhole.last}}));
  CHECK(only([](int64_t n) { return n <= 120'000; }, [](int64_t n) { return n > 110'000; }) ==
        solid({{110'001, 120'000}}));
}

TEST_CASE("an impossible value is never tried, and fails under no policy") {
  FailurePolicy policy;
  policy.fail_on("inconclusive");
  const SearchOutcome outcome = search_failures(
      {1, 100}, policy, [](int64_t n) { return n % 3 == 0 ? Verdict::pass : Verdict::crash; },
      {.is_possible = [](int64_t n) { return n % 3 == 0; }});
  CHECK(outcome.failing.empty());
}

TEST_CASE("few timeouts are spent on a kernel that hangs") {
  const auto hangs_in = [](const FailsAt& hangs) {
    int64_t count = 0;
    const SearchOutcome outcome = search_failures(kWhole, {}, [&](int64_t n) {
      count += hangs(n) ? 1 : 0;
      return hangs(n) ? Verdict::hang : Verdict::pass;
    });
    CHECK(outcome.failing.at(0).first == 101);
    return count;
  };
  CHECK(hangs_in([](int64_t n) { return n > 100; }) <= 12);
  CHECK(hangs_in([](int64_t n) { return n > 100 && n % 2 == 1; }) <= 80);
}

}  // namespace
}  // namespace attndiff
