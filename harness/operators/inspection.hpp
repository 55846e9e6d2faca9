// What a reference can tell `explain` of rows that are no softmax over keys.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cases/problem.hpp"

namespace attndiff {

/// It refers to the reply and to the reference.
struct JudgedRow {
  RowId id;
  std::span<const float> actual;
  std::span<const double> truth;
  double allowance = 0;  // its budget and its drift
  double ratio = 0;      // of its error to that
};

struct InspectedOutput {
  Output output;
  int64_t rows_total = 0;
  std::vector<JudgedRow> rows{};
};

/// What the wrong rows were measured to hold in place of the truth.
struct RowAccount {
  std::string name;
  std::string text;
  int64_t rows = 0;  // that were tried, all of which it gives within budget
};

struct Inspection {
  std::vector<InspectedOutput> outputs;
  std::optional<RowAccount> account;
  /// A sentence on what was tried, for where there is no account.
  const char* without_account = nullptr;
  /// The declarations of rounding that could excuse a small error.
  std::vector<std::string> declarations;
};

}  // namespace attndiff
