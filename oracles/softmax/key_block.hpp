#pragma once

#include <algorithm>

#include "oracles/simd/padded_matrix.hpp"
#include "oracles/softmax/eigen_oracle.hpp"
#include "oracles/softmax/row_bundles.hpp"

namespace attndiff {

/// Adjacent keys of one KV head and their values, numbered from 0.
class KeyBlock {
 public:
  /// With room for `most_keys`, a multiple of kColumnStep.
  KeyBlock(const Problem& problem, const BlockMath& math, int64_t most_keys)
      : math_(math),
        head_dim_(problem.head_dim),
        v_head_dim_(problem.v_head_dim),
        fresh_keys_(head_dim_, kColumnStep),
        keys_(most_keys, padded_count(head_dim_)),
        values_(v_head_dim_, most_keys),
        group_sums_(v_head_dim_, most_keys / kColumnStep),
        value_sum_(v_head_dim_, 1),
        key_norms_(most_keys, 1),
        squared_value_norms_(most_keys, 1) {}

  void read(const InputSource& source, const Bundle& bundle, KeyRange range) {
    count_ = range.count();
    std::fill_n(value_sum_.column(0), v_head_dim_, 0);
    for (int64_t first = 0; first < count_; first += kColumnStep) {
      const KeyRange group{first, std::min(first + kColumnStep, count_)};
      for (int64_t j = group.first; j < group.end; ++j) {
        const int64_t key = range.first + j;
        source.read(Role::k, bundle.sequence, bundle.kv_head, key, fresh_keys_.column(j - first));
        source.read(Role::v, bundle.sequence, bundle.kv_head, key, values_.column(j));
      }
      math_.transpose(fresh_keys_.block(0, 0, head_dim_, group.count()), keys(group));
      math_.row_norms(keys(group), key_norms_.column(0) + first);
      math_.squared_column_norms(values(group), squared_value_norms_.column(0) + first);
      const Columns sum = group_sums_.block(0, first / kColumnStep, v_head_dim_, 1);
      std::fill_n(sum.data, v_head_dim_, 0);
      math_.add_columns(values(group), sum.data);
      math_.add_columns(sum, value_sum_.column(0));
    }
  }

  /// One row for each key. The range starts at a multiple of kColumnStep.
  Columns keys(KeyRange range) const {
    return keys_.block(range.first, 0, range.count(), head_dim_);
  }
  /// One column for each key.
  Columns values(KeyRange range) const {
    return values_.block(0, range.first, v_head_dim_, range.count());
  }

  /// `scores` are those of the whole block.
  ScoredKeys scored(KeyRange range, double* scores) const {
    return {scores + range.first, key_norms_.column(0) + range.first,
            squared_value_norms_.column(0) + range.first, range.count()};
  }

  void add_values(KeyRange range, double* sum) const {
    if (range.count() == count_)
      return math_.add_columns(value_sum_.block(0, 0, v_head_dim_, 1), sum);
    const int64_t first = std::min(padded_count(range.first), range.end);
    const int64_t groups = (range.end - first) / kColumnStep;
    math_.add_columns(values({range.first, first}), sum);
    math_.add_columns(group_sums_.block(0, first / kColumnStep, v_head_dim_, groups), sum);
    math_.add_columns(values({first + groups * kColumnStep, range.end}), sum);
  }

 private:
  const BlockMath& math_;
  int64_t head_dim_;
  int64_t v_head_dim_;
  int64_t count_ = 0;
  PaddedMatrix fresh_keys_;  // one group, before it is transposed
  PaddedMatrix keys_;
  PaddedMatrix values_;
  PaddedMatrix group_sums_;  // of the values of each kColumnStep keys
  PaddedMatrix value_sum_;
  PaddedMatrix key_norms_;
  PaddedMatrix squared_value_norms_;
};

}  // namespace attndiff
