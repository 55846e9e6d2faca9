#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "runtime/host/fiber.hpp"
#include "runtime/host/launch.hpp"

namespace attndiff::host {

/// Runs one block at a time on one thread, and keeps its stacks from block to block.
///
/// Each wave runs alone, through any number of shuffles, as far as the next barrier. That is the
/// most uneven order that a GPU may choose, so a missing barrier shows.
class Block {
 public:
  void run(const LaunchShape& shape, Dim3 index, int wave_size,
           const std::function<void()>& kernel);

 private:
  friend const LaneView& this_lane();
  friend void wait_for_block(int line);
  friend uint64_t exchange_in_wave(uint64_t bits, int source, int line);

  enum class Reason { barrier, shuffle, returned };

  struct Stop {
    Reason reason = Reason::returned;
    int line = 0;
    bool operator==(const Stop&) const = default;
  };

  struct Lane {
    Fiber* fiber = nullptr;
    LaneView view;
    Stop stop;
    uint64_t bits = 0;  // offered to a shuffle
    uint64_t received = 0;
    int source = 0;
  };

  struct alignas(16) SharedUnit {
    unsigned char bytes[16];
  };

  static void lane_main();
  void prepare_lanes(const LaunchShape& shape, Dim3 index, int wave_size);
  void run_wave(Lane* begin, Lane* end);
  void deliver_shuffle(Lane* begin, const Lane& model);
  Fiber& advance(Lane* candidate);
  [[noreturn]] void report_divergence(const Lane& one, const Lane& other) const;

  Fiber scheduler_;
  std::deque<Fiber> fibers_;
  std::vector<Lane> lanes_;
  std::vector<SharedUnit> shared_;
  const std::function<void()>* kernel_ = nullptr;
  Lane* running_ = nullptr;
  Lane* wave_end_ = nullptr;
};

}  // namespace attndiff::host
