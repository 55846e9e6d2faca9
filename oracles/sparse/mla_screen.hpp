#pragma once

#include <array>

#include "cases/sparse/sparse_problem.hpp"

namespace attndiff {

/// The closed form of one query's rows under telescope inputs, at a cost that grows with its runs
/// of keys. It only finds the query that is furthest off. The Eigen oracle then judges that one.
class MlaScreen {
 public:
  static constexpr int32_t kChannels = SparseProblem::kValueChannels;

  MlaScreen(const SparseProblem& problem, const SparseQuery& query, std::span<const int32_t> list);

  double relative_error(int64_t head, std::span<const float, kChannels> output) const;
  double lse_error(int64_t head, float lse) const;

 private:
  struct ClassSums {
    double keys = 0;
    std::array<float, kChannels> values{};
  };

  /// The class that has a head's weight, and the softmax's denominator over the exponential of
  /// `score`.
  struct Share {
    const ClassSums& sums;
    double score;
    double total;
  };

  Share share_of(int64_t head) const;

  const SparseProblem& problem_;
  const SparseQuery& query_;
  std::array<ClassSums, 2> classes_;
};

}  // namespace attndiff
