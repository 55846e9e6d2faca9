// What one row's model says, word for word.
#pragma once

#include <string>

#include "harness/explain/weights/row_reading.hpp"

namespace attndiff::explain {

/// The ways in which a model can depart from the truth, each apart from the others.
enum class Facet { source, scores, detours, keys, factors, total };

struct Departure {
  Facet facet;
  std::string name;
  std::string text;
};

/// At most one for each facet, in their order.
std::vector<Departure> departures_of(const RowReading& reading, const RowModel& model);

struct WeightedKeys {
  KeyRange keys;
  double factor;
};

/// The runs of keys that have one factor, other than 0. A run goes on across hidden keys.
std::vector<WeightedKeys> parts_of(const RowModel& model);

/// The runs of keys that should have weight, and for which nothing stands in the model.
std::vector<KeyRange> lost_keys(const RowReading& reading, const RowModel& model);

}  // namespace attndiff::explain
