#include "harness/explain/weights/row_fit.hpp"

#include <algorithm>
#include <cmath>

#include "harness/explain/weights/level_runs.hpp"

namespace attndiff::explain {
namespace {

class RowFitter {
 public:
  explicit RowFitter(const RowReading& reading) : reading_(reading), row_(uncut_row(reading)) {}

  std::optional<RowModel> fit() {
    if (has_only_top_keys()) return sharpened_model();
    if (!row_.cells.empty() && !cut_into_runs(reading_, row_)) return std::nullopt;
    return normalised_model();
  }

 private:
  double true_logit(int64_t key) const {
    return reading_.logit(reading_.truth().scoring, row_.home, key);
  }

  /// The few keys that have weight are those that score highest. The others are then not lost, but
  /// have underflowed.
  bool has_only_top_keys() const {
    constexpr size_t kMostTopKeys = 6;
    if (row_.cells.empty() || row_.cells.size() > kMostTopKeys) return false;
    double lowest = HUGE_VAL;
    for (const Cell& cell : row_.cells) {
      if (cell.holder != reading_.truth().home || cell.keys.count() > 1) return false;
      lowest = std::min(lowest, true_logit(cell.keys.first));
    }
    const std::vector<double>& due = reading_.truth().factors;
    size_t above = 0;
    size_t below = 0;
    for (int64_t key = 0; key < std::ssize(due); ++key) {
      if (due[key] > 0) ++(true_logit(key) >= lowest ? above : below);
    }
    return above == row_.cells.size() && below > 3 * above;
  }

  std::optional<RowModel> sharpened_model() const {
    if (row_.cells.size() < 2) return std::nullopt;
    const auto [least, most] = std::ranges::minmax(row_.cells, {}, &Cell::weight);
    RowModel model = reading_.truth();
    model.scoring.scale = std::log(most.weight / least.weight) /
                          (true_logit(most.keys.first) - true_logit(least.keys.first));
    return reading_.matches(model) && reading_.reproduces(model) ? std::optional(model)
                                                                 : std::nullopt;
  }

  /// The scoring that all runs in place share, if they do.
  Scoring row_scoring() const {
    std::optional<Scoring> shared;
    for (const LevelRun& run : row_.runs) {
      if (run.scoring.moves_keys() || run.clear == 0) continue;
      if (shared && *shared != run.scoring) return row_.base;
      shared = run.scoring;
    }
    return shared.value_or(row_.base);
  }

  RowModel model_at(double level) const {
    const Problem& problem = reading_.problem();
    const int64_t length = problem.sequences[row_.home.sequence].kv;
    RowModel model{.scoring = row_scoring(),
                   .home = row_.home,
                   .factors = std::vector<double>(std::max(length, reading_.lengths().kv)),
                   .sink = reading_.truth().sink};
    // Where V alone is another holder's, it is the V that has moved.
    if (!row_.runs.empty() && std::ranges::all_of(row_.runs, [&](const LevelRun& run) {
          return run.scoring.moves_keys();
        }))
      model.home = reading_.truth().home;
    for (const LevelRun& run : row_.runs) add_run(run, std::exp(run.level - level), model);
    fill_in_faint_keys(level, model);
    return model;
  }

  void add_run(const LevelRun& run, double factor, RowModel& model) const {
    const Holder holder = row_.cells[run.first].holder;
    const bool is_in_place = holder == model.home &&
                             (run.scoring == model.scoring || run.clear == 0) &&
                             !run.scoring.moves_keys();
    for (size_t i = run.first; i < run.end; ++i) {
      const KeyRange keys = row_.cells[i].keys;
      for (int64_t key = keys.first; key < keys.end; ++key) {
        const bool exists = holder.sequence >= std::ssize(reading_.problem().sequences) ||
                            key < reading_.problem().sequences[holder.sequence].kv;
        if (!exists || (keys.count() > 1 && reading_.scorer().hides(run.scoring, key))) continue;
        if (is_in_place || (run.is_added && holder == model.home)) model.factors[key] = factor;
        if (is_in_place) continue;
        Detour* last = model.detours.empty() ? nullptr : &model.detours.back();
        if (last != nullptr && last->values == holder && last->keys.end == key &&
            last->scoring == run.scoring && last->factor == factor) {
          ++last->keys.end;
        } else {
          model.detours.push_back({holder, {key, key + 1}, run.scoring, factor});
        }
      }
    }
    if (!run.is_garbled) return;
    const KeyRange keys{row_.cells[run.first].keys.first, row_.cells[run.end - 1].keys.end};
    if (&run == row_.runs.data() || !(&run - 1)->is_garbled) model.garbled.push_back(keys);
    model.garbled.back().end = keys.end;
  }

  /// A key that would weigh too little to show is lost if those on both sides of it are.
  void fill_in_faint_keys(double level, RowModel& model) const {
    RowModel due = model;
    reading_.show(reading_.problem().keys_of(reading_.row()), due);
    std::vector<int64_t> faint;
    std::optional<double> before;
    const auto settle = [&](std::optional<double> after) {
      const double factor = before || after ? std::max(before.value_or(0), after.value_or(0)) : 1;
      for (const int64_t key : std::exchange(faint, {})) {
        const bool may_be =
            factor * std::exp(level + reading_.logit(model.scoring, row_.home, key)) <
            2 * reading_.error_of(0);
        model.factors[key] = may_be ? factor : 1;
      }
      before = after;
    };
    for (int64_t key = 0; key < std::ssize(model.factors) && !row_.cells.empty(); ++key) {
      if (due.factors[key] == 0) continue;
      if (model.factors[key] == 0 &&
          std::exp(level + reading_.logit(model.scoring, model.home, key)) <
              2 * reading_.error_of(0)) {
        faint.push_back(key);
      } else {
        settle(model.factors[key]);
      }
    }
    settle(std::nullopt);
  }

  /// Any level may be the one of factor 1. The row's total says which, if the sink has a share in
  /// it or the row was not normalised.
  std::optional<RowModel> normalised_model() const {
    constexpr size_t kMostLevelsTried = 16;
    std::vector<double> levels = {row_.usual_level};
    for (const LevelRun& run : row_.runs) {
      if (!row_.is_loose(run) && levels.size() < kMostLevelsTried &&
          std::ranges::count(levels, run.level) == 0)
        levels.push_back(run.level);
    }
    const auto is_right = [&](const RowModel& model) {
      return reading_.matches(model) && reading_.reproduces(model);
    };
    for (const bool keeps_true_sum : {false, true}) {
      for (const double level : levels) {
        RowModel model = model_at(level);
        model.keeps_true_sum = keeps_true_sum;
        if (is_right(model)) return model;
      }
    }
    RowModel model = model_at(row_.usual_level);
    model.gain = reading_.total() / total_of(reading_.weights_of(model));
    return is_right(model) ? std::optional(model) : std::nullopt;
  }

  const RowReading& reading_;
  CutRow row_;
};

}  // namespace

std::optional<RowModel> fit_row(const RowReading& reading) {
  return RowFitter(reading).fit();
}

}  // namespace attndiff::explain
