#include "harness/explain/weights/level_runs.hpp"

#include <algorithm>
#include <cmath>

#include "harness/explain/weights/scoring_search.hpp"

namespace attndiff::explain {
namespace {

/// Fewer weights may share a level by chance.
constexpr int64_t kLeastInRun = 4;
constexpr int kMostFruitlessSearches = 6;

struct LevelBand {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;

  bool holds(double level) const { return level >= low && level <= high; }
};

class RunCutter {
 public:
  RunCutter(const RowReading& reading, CutRow& row)
      : reading_(reading), row_(row), known_{row.base} {}

  bool cut() {
    const std::vector<Cell> clear = clear_cells(first_of_home(), row_.cells.size());
    if (run_from(first_of_home(), row_.base).clear < std::ssize(clear))
      for (const Scoring& scoring : likely_scorings(reading_, row_.base, clear)) add_known(scoring);
    find_usual_level();
    find_runs();
    return is_plain();
  }

 private:
  bool is_clear(const Cell& cell) const {
    return reading_.error_of(cell.weight, cell.keys.count()) <
           2 * reading_.relative_error() * cell.weight;
  }

  void add_known(const Scoring& scoring) {
    if (std::ranges::count(known_, scoring) == 0) known_.push_back(scoring);
  }

  size_t first_of_home() const {
    const auto found = std::ranges::find(row_.cells, row_.home, &Cell::holder);
    return found == row_.cells.end() ? 0 : found - row_.cells.begin();
  }

  /// Up to `most` single keys from cell `first` on, of its holder.
  std::vector<Cell> clear_cells(size_t first, size_t most) const {
    std::vector<Cell> clear;
    for (size_t i = first; i < row_.cells.size() &&
                           row_.cells[i].holder == row_.cells[first].holder && clear.size() < most;
         ++i) {
      if (row_.cells[i].keys.count() == 1 && is_clear(row_.cells[i]))
        clear.push_back(row_.cells[i]);
    }
    return clear;
  }

  LevelBand band_of(size_t i, const Scoring& scoring, bool is_added = false) const {
    const Cell& cell = row_.cells[i];
    double expected = reading_.log_sum(scoring, cell.holder, cell.keys);
    if (is_added)
      expected +=
          std::log1p(std::exp(reading_.log_sum(row_.base, cell.holder, cell.keys) - expected));
    const double error = 0.9 * reading_.error_of(cell.weight, cell.keys.count());
    return {std::log(cell.weight - error) - expected, std::log(cell.weight + error) - expected};
  }

  /// The longest run from a cell, at that level or at any one.
  LevelRun run_from(size_t first, const Scoring& scoring, std::optional<double> level = {},
                    bool is_added = false) const {
    LevelRun run{first, first, scoring, level.value_or(0), is_added};
    LevelBand shared;
    double sum = 0;
    double count = 0;
    for (; run.end < row_.cells.size() && row_.cells[run.end].holder == row_.cells[first].holder;
         ++run.end) {
      const Cell& cell = row_.cells[run.end];
      if (scoring.key_for(cell.keys.first) < 0 || (is_added && !is_missed(cell, scoring))) break;
      const LevelBand own = band_of(run.end, scoring, is_added);
      shared = {std::max(shared.low, own.low), std::min(shared.high, own.high)};
      if (!std::isfinite(own.low) || (level ? !own.holds(*level) : shared.low > shared.high)) break;
      const double trust = std::pow(own.high - own.low, -2);
      sum += trust * (own.low + own.high + std::pow(own.high - own.low, 2) / 4) / 2;
      count += trust;
      run.clear += is_clear(cell) ? 1 : 0;
    }
    if (!level && count > 0) run.level = sum / count;
    return run;
  }

  /// Whether the scoring gives the cell the K of a key whose own V lacks its weight.
  bool is_missed(const Cell& cell, const Scoring& scoring) const {
    const int64_t key = scoring.key_for(cell.keys.first);
    const std::vector<double>& due = reading_.truth().factors;
    if (scoring.keys.value_or(cell.holder) != row_.home || key >= std::ssize(due) || due[key] == 0)
      return false;
    const auto own =
        std::ranges::lower_bound(row_.cells, std::pair(row_.home, key), {},
                                 [](const Cell& c) { return std::pair(c.holder, c.keys.first); });
    return own == row_.cells.end() || own->holder != row_.home || own->keys.first != key ||
           !band_of(own - row_.cells.begin(), row_.base).holds(row_.usual_level);
  }

  /// That of the longest run.
  void find_usual_level() {
    LevelRun longest;
    for (const Scoring& scoring : known_) {
      for (size_t i = 0; i < row_.cells.size();) {
        const LevelRun run = run_from(i, scoring);
        if (run.clear > longest.clear + (scoring == row_.base ? 0 : 2) || longest.end == 0)
          longest = run;
        i = std::max(i + 1, run.end);
      }
    }
    row_.usual_level = longest.level;
  }

  /// Whatever the run before it used wins a tie, and so does the usual level.
  LevelRun known_run_from(size_t first) const {
    const Scoring& last =
        row_.runs.empty() || row_.runs.back().is_added ? row_.base : row_.runs.back().scoring;
    LevelRun best = run_from(first, last, row_.usual_level);
    const auto consider = [&](const LevelRun& run, size_t margin) {
      if (run.end > best.end + (best.end == first ? 0 : margin)) best = run;
    };
    for (const Scoring& scoring : known_) {
      consider(run_from(first, scoring, row_.usual_level), scoring == row_.base ? 0 : 2);
      if (scoring.moves_keys()) consider(run_from(first, scoring, row_.usual_level, true), 0);
    }
    consider(run_from(first, row_.base, row_.usual_level + std::log(2)), 2);
    if (!last.moves_keys()) consider(run_from(first, last), 2);
    for (const Scoring& scoring : known_) {
      if (const LevelRun run = run_from(first, scoring);
          scoring == row_.base || run.clear >= kLeastInRun)
        consider(run, 2);
    }
    return best;
  }

  /// A run under a scoring that is new to the row, if it is too long to be chance.
  std::optional<LevelRun> searched_run_from(size_t first) const {
    LevelRun best;
    for_each_other_key(
        reading_, row_.base, row_.cells[first].holder, row_.cells[first].keys.first,
        [&](const Scoring& scoring, double candidates) {
          for (const bool is_added : {false, true}) {
            const LevelRun run = run_from(first, scoring, row_.usual_level, is_added);
            const double chance = (is_added ? 8 : 2) * reading_.relative_error();
            if (run.end > best.end && candidates * std::pow(chance, run.clear) < 1e-4) best = run;
          }
          return best.clear >= 4 * kLeastInRun;
        });
    for (const size_t window : {48, 10}) {
      if (best.end > 0) break;
      for (const Scoring& scoring :
           likely_scorings(reading_, row_.base, clear_cells(first, window))) {
        const LevelRun run = run_from(first, scoring);
        if (run.end > best.end && run.clear >= 2 * kLeastInRun) best = run;
      }
    }
    return best.end > 0 ? std::optional(best) : std::nullopt;
  }

  void find_runs() {
    int fruitless = 0;
    for (size_t first = 0; first < row_.cells.size(); first = row_.runs.back().end) {
      LevelRun run = known_run_from(first);
      if (run.end == first) run = {first, first + 1, row_.base, row_.usual_level};
      if (row_.is_loose(run) && fruitless < kMostFruitlessSearches) {
        const std::optional<LevelRun> found = searched_run_from(first);
        fruitless += found ? 0 : 1;
        if (found) add_known((run = *found).scoring);
      }
      // A small weight on top of a large one was taken for rounding.
      while (run.is_added && !row_.runs.empty() && !row_.runs.back().is_added &&
             row_.runs.back().end > row_.runs.back().first + 1 &&
             run_from(run.first - 1, run.scoring, run.level, true).end == run.end)
        row_.runs.back().end = --run.first;
      row_.runs.push_back(run);
    }
    settle_usual_level();
    mark_garbled_runs();
  }

  void settle_usual_level() {
    double sum = 0;
    double count = 0;
    for (const LevelRun& run : row_.runs) {
      if (run.level != row_.usual_level || run.clear == 0) continue;
      const LevelRun free = run_from(run.first, run.scoring, std::nullopt, run.is_added);
      if (free.end != run.end) continue;
      sum += free.level * static_cast<double>(run.clear);
      count += static_cast<double>(run.clear);
    }
    const double settled = count > 0 ? sum / count : row_.usual_level;
    for (LevelRun& run : row_.runs) {
      for (const double times : {0.0, std::log(2)}) {
        if (run.level == row_.usual_level + times) run.level = settled + times;
      }
    }
    row_.usual_level = settled;
  }

  /// Three or more short runs close together are no ranges with factors, but noise.
  void mark_garbled_runs() {
    for (size_t first = 0, end = 0; first < row_.runs.size(); first = std::max(end, first + 1)) {
      int64_t loose = 0;
      end = first;
      for (size_t i = first;
           i < row_.runs.size() && row_.runs[i].clear < kLeastInRun &&
           row_.cells[row_.runs[i].first].holder == row_.home && row_.is_loose(row_.runs[first]);
           ++i) {
        if (!row_.is_loose(row_.runs[i])) continue;
        ++loose;
        end = i + 1;
      }
      for (size_t i = first; loose >= 3 && i < end; ++i) row_.runs[i].is_garbled = true;
    }
  }

  bool is_plain() const {
    int64_t numbers = 0;
    int64_t clear = 0;
    int64_t garbled = 0;
    for (size_t i = 0; i < row_.runs.size(); ++i) {
      const LevelRun& run = row_.runs[i];
      (run.is_garbled ? garbled : clear) += run.clear;
      const bool is_free =
          run.level != row_.usual_level && run.level != row_.usual_level + std::log(2);
      numbers +=
          (is_free && !run.is_garbled ? 1 : 0) +
          (run.scoring != row_.base && (i == 0 || run.scoring != row_.runs[i - 1].scoring) ? 1 : 0);
    }
    // Several scorings, or one beside noise, only approximate some other fault.
    const auto rescorings = std::ranges::count_if(known_, [&](const Scoring& scoring) {
      return scoring != row_.base && !scoring.moves_keys() &&
             std::ranges::count(row_.runs, scoring, &LevelRun::scoring) > 0;
    });
    const bool is_one_scoring =
        std::ranges::count(row_.runs, row_.base, &LevelRun::scoring) == std::ssize(row_.runs);
    return rescorings <= 1 && (garbled == 0 || is_one_scoring) &&
           (numbers == 0 || clear >= 3 * numbers + 2) &&
           (garbled == 0 || clear >= std::max<int64_t>(garbled / 4, kLeastWeightsFitted));
  }

  const RowReading& reading_;
  CutRow& row_;
  std::vector<Scoring> known_;
};

}  // namespace

bool CutRow::is_loose(const LevelRun& run) const {
  return run.clear < kLeastInRun && run.level != usual_level &&
         run.level != usual_level + std::log(2);
}

CutRow uncut_row(const RowReading& reading) {
  std::vector<Cell> cells;
  std::ranges::copy_if(reading.cells(), std::back_inserter(cells), [&](const Cell& cell) {
    return cell.weight > 1.5 * reading.error_of(cell.weight, cell.keys.count());
  });
  Holder home = reading.truth().home;
  const auto is_home = [&](const Cell& cell) { return cell.holder == home; };
  if (!cells.empty() && std::ranges::none_of(cells, is_home)) {
    const Holder heaviest = std::ranges::max(cells, {}, &Cell::weight).holder;
    if (heaviest.sequence < std::ssize(reading.problem().sequences)) home = heaviest;
  }
  return {std::move(cells), home, with_likely_mask(reading, home)};
}

bool cut_into_runs(const RowReading& reading, CutRow& row) {
  return RunCutter(reading, row).cut();
}

}  // namespace attndiff::explain
