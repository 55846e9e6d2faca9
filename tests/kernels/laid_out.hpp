#pragma once

#include <deque>
#include <vector>

#include "attndiff/plugin.h"
#include "tests/kernels/scenario.hpp"

namespace attndiff::testing {

/// A scenario in host memory, as plugin.h describes it. Every element that holds no token is NaN.
class LaidOut {
 public:
  explicit LaidOut(const Scenario& scenario);
  LaidOut(const LaidOut&) = delete;
  LaidOut& operator=(const LaidOut&) = delete;

  attndiff_call call() const;
  std::vector<float> output() const;

  std::vector<attndiff_tensor> tensors;
  std::deque<std::vector<unsigned char>> buffers;  // one for each tensor

 private:
  struct Slot {
    int64_t outer, index;
  };

  struct Side {
    int64_t outers = 0, slots = 0, longest = 0;
    std::vector<std::vector<Slot>> tokens;  // by sequence
  };

  Side place(bool keys);
  void place_in_pages(Side& side, const std::vector<int32_t>& lengths);
  attndiff_tensor add_operand(const char* name, const Side& side, int64_t heads);
  void fill(const attndiff_tensor& tensor, const Side& side, Operand operand) const;
  template <typename T>
  attndiff_tensor& add_list(const char* name, int32_t format, const std::vector<T>& values);
  void add_integer(const char* name, int64_t value);

  Scenario scenario_;
  std::vector<attndiff_scalar> scalars_;
  Side queries_;
  attndiff_tensor out_{};
};

}  // namespace attndiff::testing
