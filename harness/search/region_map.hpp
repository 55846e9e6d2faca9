#pragma once

#include <set>
#include <vector>

#include "harness/search/failure_search.hpp"
#include "harness/search/survey_area.hpp"

namespace attndiff {

/// Turns the changes of verdict among the probes into exact boundaries, and finds out what kind of
/// failure lies behind each.
class RegionMap {
 public:
  RegionMap(Prober& prober, Interval range, const SearchOptions& options)
      : prober_(prober), range_(range), options_(options) {}

  /// Deals with every change that it has not yet seen. The lowest comes first, since it is the
  /// cheapest to look into, and a pattern found there explains those above it.
  void settle();

  /// The periodic, flaky and scattered regions, in no order.
  const std::vector<Region>& mapped() const { return mapped_; }
  /// Whether nothing but bisection may go on. Once it has said so, the search was cut short.
  bool is_spent();
  bool was_cut_short() const { return cut_short_; }

 private:
  std::optional<Interval> next_edge() const;
  void examine(Interval edge);
  bool maps_as_flaky(Interval edge, int64_t retries);
  void comb(int64_t from, int64_t direction);
  bool has_change_near(Interval edge) const;
  void study(int64_t failing);
  SurveyArea area_around(int64_t value);

  Prober& prober_;
  Interval range_;
  const SearchOptions& options_;
  std::vector<Region> mapped_;
  std::vector<Interval> studied_;  // scanned without finding a region
  std::set<std::pair<int64_t, int64_t>> settled_;
  bool cut_short_ = false;
};

}  // namespace attndiff
