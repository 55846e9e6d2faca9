#pragma once

#include "harness/operators/tensor_view.hpp"

namespace attndiff::audit {

/// Q, K, V or the output of a call, with its scales.
class TokenRows {
 public:
  /// Throws InputError.
  TokenRows(const attndiff_call& call, const std::string& name);

  const TensorView& view() const { return view_; }
  const OptionalView& scales() const { return scales_; }
  int64_t outers() const { return view_.shape[0]; }
  int64_t heads() const { return view_.shape[1]; }
  int64_t slots() const { return slots_; }
  int64_t channels() const { return channels_; }
  bool is_tiled() const { return view_.shape.size() == 5; }

  float scale(Slot at, int64_t head, int64_t block) const;
  /// The values that the row stands for.
  void read(Slot at, int64_t head, double* out) const;

 private:
  void read_floats(const uint8_t* row, double* out) const;
  void require_scales() const;

  TensorView view_;
  OptionalView scales_;
  OptionalView block_scales_;
  bool has_value_tiles_ = false;
  int64_t slots_ = 0;
  int64_t channels_ = 0;
};

}  // namespace attndiff::audit
