#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "reports/store/result.hpp"

namespace attndiff {

/// What two results differ in, when it is one thing only.
enum class Variation { splits, layouts, modes, batches, implementations };

/// Relates results by their output hashes. It needs nothing but stored results, given in an order
/// that keeps those of one problem together.
class BitEquality {
 public:
  struct Output {
    Case axes;
    std::string implementation;
    uint64_t hash;
  };

  struct Comparison {
    Variation variation;
    Output other;
    bool equal;
  };

  struct Count {
    int64_t equal = 0;
    int64_t compared = 0;
  };

  /// The variation, the implementation, and the earlier implementation it was compared with.
  using Pairing = std::tuple<Variation, std::string, std::string>;

  /// Compares a result with the first that differs from it only in split count, in placement, in
  /// execution mode or in batch size, and with the same case on each other implementation.
  std::vector<Comparison> add(const Result& result);

  const std::map<Pairing, Count>& counts() const { return counts_; }

 private:
  uint64_t problem_ = 0;
  std::map<std::tuple<Variation, std::string, uint64_t>, Output> first_;
  std::multimap<uint64_t, Output> by_case_;
  /// By implementation and the id of the case with one sequence: a batch size and its first
  /// sequence's hash. These outlast a problem, so they are small.
  std::map<std::pair<std::string, uint64_t>, std::pair<int64_t, uint64_t>> first_batch_;
  std::map<Pairing, Count> counts_;
};

}  // namespace attndiff
