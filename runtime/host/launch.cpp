#include "runtime/host/launch.hpp"

#include "runtime/host/block.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff::host {
namespace {

thread_local int chosen_wave_size = 64;

/// Applies the stricter of AMD's and NVIDIA's limits.
void check_shape(const LaunchShape& shape) {
  const auto [grid, block, shared_bytes] = shape;
  const double lanes = 1.0 * block.x * block.y * block.z;
  if (lanes < 1 || lanes > 1024) throw std::invalid_argument("a block takes 1 to 1024 threads");
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) throw std::invalid_argument("the grid is empty");
  if (uint64_t{grid.x} * block.x > UINT32_MAX || grid.y > 65535 || grid.z > 65535) {
    throw std::invalid_argument("a grid takes under 2^32 threads in x and 2^16 blocks in y and z");
  }
  if (shared_bytes > 65536) throw std::invalid_argument("a block has 64 KiB of shared memory");
}

}  // namespace

void set_wave_size(int lanes) {
  if (lanes != 32 && lanes != 64) throw std::invalid_argument("a wave has 32 or 64 lanes");
  chosen_wave_size = lanes;
}

void launch(const LaunchShape& shape, const std::function<void()>& kernel) {
  check_shape(shape);
  const int wave_size = chosen_wave_size;
  const Dim3 grid = shape.grid;
  parallel_for(int64_t{grid.x} * grid.y * grid.z, [&](int64_t i) {
    thread_local Block block;
    const Dim3 index(static_cast<uint32_t>(i % grid.x), static_cast<uint32_t>(i / grid.x % grid.y),
                     static_cast<uint32_t>(i / grid.x / grid.y));
    block.run(shape, index, wave_size, kernel);
  });
}

}  // namespace attndiff::host
