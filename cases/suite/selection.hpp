#pragma once

#include <string>
#include <vector>

#include "cases/suite/value_set.hpp"

namespace attndiff {

/// A named shape: one value for each of a few axes.
struct Model {
  std::string name;
  std::vector<ValueSet> axes;
};

/// Values for some axes. A matrix is their product; an exclusion matches a case that has one of
/// the values on every axis it names.
struct Selection {
  std::vector<ValueSet> axes;
  std::vector<Model> models;
};

}  // namespace attndiff
