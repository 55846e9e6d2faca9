// The same keys are lost, or weighted by the same factor, in every row.
#include <fmt/format.h>

#include <algorithm>

#include "cases/text.hpp"
#include "harness/explain/rules/formulas.hpp"
#include "harness/explain/rules/rule.hpp"
#include "harness/explain/weights/key_words.hpp"

namespace attndiff::explain {
namespace {

using IsStruck = std::function<bool(const RowReading&, int64_t key)>;

struct StruckKeys {
  std::string text;
  bool is_one;
  IsStruck holds;
};

StruckKeys fixed_keys(KeyRange keys) {
  return {keys_text(keys), keys.count() == 1,
          [=](const RowReading&, int64_t key) { return key >= keys.first && key < keys.end; }};
}

/// Keys of no weight blur the ends of a range, so it is tried with rounder ones too.
std::vector<StruckKeys> ways_to_name(const RowReading& reading, const std::vector<KeyRange>& runs) {
  const KeyRange run = runs.front();
  const KeyRange due = reading.problem().keys_of(reading.row());
  std::vector<StruckKeys> all;
  const auto add = [&](std::string text, int64_t count, IsStruck holds) {
    all.push_back({std::move(text), count == 1, std::move(holds)});
  };
  const auto some = [](const char* which, int64_t count) {
    return count == 1 ? fmt::format("{} key", which) : fmt::format("{} {} keys", which, count);
  };
  if (runs.size() == 1) {
    const KeyRange wide{run.first / 16 * 16, (run.end + 15) / 16 * 16};
    // Where a row's keys begin, a range may have begun earlier.
    const bool is_whole = run.first > due.first || run.first == 0;
    if (is_whole && (run.end < due.end || run.count() == 1)) all.push_back(fixed_keys(run));
    if (is_whole && run.end + 16 > due.end) {
      for (const int64_t first : {wide.first, run.first}) {
        add(fmt::format("the keys from {} on", first), 2,
            [=](const RowReading&, int64_t key) { return key >= first; });
      }
    }
    if (is_whole) all.insert(all.end(), {fixed_keys(wide), fixed_keys(run)});
    const int64_t tail = reading.lengths().kv - run.first;
    add(some("the sequence's last", tail), tail,
        [=](const RowReading& r, int64_t key) { return key >= r.lengths().kv - tail; });
    const int64_t last = due.end - run.first;
    add(some("each row's last", last), last, [=](const RowReading& r, int64_t key) {
      return key >= r.problem().keys_of(r.row()).end - last;
    });
    const int64_t first = run.end - due.first;
    add(some("each row's first", first), first, [=](const RowReading& r, int64_t key) {
      return key < r.problem().keys_of(r.row()).first + first;
    });
    add("the keys before the queries' own, the past,", 2,
        [](const RowReading& r, int64_t key) { return key < r.lengths().kv - r.lengths().q; });
    add("the keys of the queries' own tokens", 2,
        [](const RowReading& r, int64_t key) { return key >= r.lengths().kv - r.lengths().q; });
  }
  std::vector<int64_t> periods = {16, 32, 64, 128, 256};
  if (run.first == due.first && run.first > 0) periods.clear();
  if (runs.size() > 1) periods = {runs[1].first - run.first, runs[1].end - run.end};
  const int64_t count = std::max(run.count(), runs[runs.size() / 2].count());
  for (const int64_t period : periods) {
    const int64_t start = runs.back().first % period;
    for (const int64_t from : {int64_t{0}, run.first}) {
      add(fmt::format("{} of each tile of {}{}", keys_text({start, start + count}), period,
                      from > 0 ? fmt::format(", from key {} on,", from) : ""),
          count, [=](const RowReading&, int64_t key) {
            return key >= from && (key + period - start) % period < count;
          });
    }
  }
  return all;
}

void add_weighing(Rules& rules, const StruckKeys& keys, const RoundNumber& factor) {
  const bool is_lost = factor.value == 0;
  const bool is_twice = factor.value == 2;
  add_rule(rules, is_lost ? Facet::keys : Facet::factors,
           is_lost    ? "keys-lost"
           : is_twice ? "keys-counted-twice"
                      : "keys-reweighted",
           keys.text + (keys.is_one ? " is " : " are ") +
               (is_lost    ? "lost"
                : is_twice ? "counted twice"
                           : "weighted by " + factor.text),
           [=, holds = keys.holds, by = factor.value](const RowReading& r, RowModel& model) {
             if (is_lost) r.show(r.problem().keys_of(r.row()), model);
             for (int64_t key = 0; key < std::ssize(model.factors); ++key) {
               double& own = model.factors[key];
               if (own > 0) own = holds(r, key) ? by : is_lost ? own : 1;
             }
           });
}

}  // namespace

void propose_range_rules(const RowReading& reading, const RowModel& fit, Rules& rules) {
  if (const std::vector<KeyRange> lost = lost_keys(reading, fit); !lost.empty()) {
    for (const StruckKeys& keys : ways_to_name(reading, lost)) add_weighing(rules, keys, {0, ""});
  }
  std::map<double, std::vector<KeyRange>> by_factor;
  for (const WeightedKeys& part : parts_of(fit)) by_factor[part.factor].push_back(part.keys);
  if (by_factor.size() != 2) return;
  // Either may be the one that is right. The fit's own choice comes first.
  std::vector<double> factors = {by_factor.begin()->first, by_factor.rbegin()->first};
  if (factors[0] == 1) std::swap(factors[0], factors[1]);
  for (const size_t struck : {0, 1}) {
    for (const RoundNumber& factor : numbers_near(factors[struck] / factors[1 - struck])) {
      for (const StruckKeys& keys : ways_to_name(reading, by_factor[factors[struck]]))
        add_weighing(rules, keys, factor);
    }
  }
}

}  // namespace attndiff::explain
