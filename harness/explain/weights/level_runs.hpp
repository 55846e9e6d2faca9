// A weight over the exponential of its logit is the same for all keys that were treated alike. Its
// logarithm is called their level. So a row is cut into the longest runs that have one level under
// one scoring.
#pragma once

#include "harness/explain/weights/row_reading.hpp"

namespace attndiff::explain {

/// How a run of cells came by their weights.
struct LevelRun {
  size_t first = 0;
  size_t end = 0;
  Scoring scoring{};
  double level = 0;
  /// On top of the weight that the cells should have, at the same level.
  bool is_added = false;
  bool is_garbled = false;
  int64_t clear = 0;  // cells that are well above the noise
};

/// A row with fewer weights than this may be too short to fit alone.
inline constexpr size_t kLeastWeightsFitted = 12;

struct CutRow {
  std::vector<Cell> cells;  // those above the noise
  Holder home;
  Scoring base;
  double usual_level = 0;
  std::vector<LevelRun> runs{};

  /// It is too short to have a level of its own, and has none that others have.
  bool is_loose(const LevelRun& run) const;
};

CutRow uncut_row(const RowReading& reading);

/// Finds the usual level and the runs of a row that has cells. Returns whether they take far fewer
/// numbers than it has weights.
bool cut_into_runs(const RowReading& reading, CutRow& row);

}  // namespace attndiff::explain
