// Runs a GPU kernel on the host: blocks are spread over threads, and a block's lanes are fibers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <stdexcept>

namespace attndiff::host {

struct Dim3 {
  constexpr Dim3(uint32_t size_x = 1, uint32_t size_y = 1, uint32_t size_z = 1)
      : x(size_x), y(size_y), z(size_z) {}
  uint32_t x, y, z;
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  size_t shared_bytes = 0;
};

/// What the running lane knows about itself.
struct LaneView {
  Dim3 thread_index, block_index, block_size, grid_size;
  int wave_size = 0;
  int index_in_wave = 0;
  void* shared = nullptr;
};

/// Lanes did not all reach the same barrier or shuffle. A GPU would hang or compute garbage.
class Divergence : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// For later launches from this thread: 32 or 64, which is the default.
void set_wave_size(int lanes);

/// Runs `kernel` once for each lane, and returns when all have finished. Throws Divergence, or
/// std::invalid_argument for a shape that some GPU would refuse.
void launch(const LaunchShape& shape, const std::function<void()>& kernel);

// The rest is for running lanes. `line` tells one barrier or shuffle from another.

const LaneView& this_lane();
void wait_for_block(int line);
/// Offers `bits` to the wave and returns what lane `source` offered: all ones if it has returned.
uint64_t exchange_in_wave(uint64_t bits, int source, int line);

}  // namespace attndiff::host
