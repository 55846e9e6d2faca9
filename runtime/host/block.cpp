#include "runtime/host/block.hpp"

#include <algorithm>
#include <cstring>
#include <string>

namespace attndiff::host {
namespace {

// Untouched pages cost nothing, so this can leave room for unoptimised and sanitized frames.
constexpr size_t kStackBytes = size_t{128} << 10;

thread_local Block* running_block = nullptr;

}  // namespace

void Block::run(const LaunchShape& shape, Dim3 index, int wave_size,
                const std::function<void()>& kernel) {
  running_block = this;
  kernel_ = &kernel;
  prepare_lanes(shape, index, wave_size);
  const auto count = static_cast<int>(lanes_.size());
  do {
    for (int first = 0; first < count; first += wave_size) {
      run_wave(lanes_.data() + first, lanes_.data() + std::min(first + wave_size, count));
    }
    for (const Lane& lane : lanes_) {
      if (lane.stop != lanes_[0].stop) report_divergence(lanes_[0], lane);
    }
  } while (lanes_[0].stop.reason == Reason::barrier);
}

void Block::prepare_lanes(const LaunchShape& shape, Dim3 index, int wave_size) {
  // No spare capacity, so that AddressSanitizer sees an overrun. All ones is NaN in every format.
  const size_t units = (shape.shared_bytes + sizeof(SharedUnit) - 1) / sizeof(SharedUnit);
  if (shared_.size() != units) shared_ = std::vector<SharedUnit>(units);
  if (units > 0) std::memset(shared_.data(), 0xFF, units * sizeof(SharedUnit));

  const Dim3 size = shape.block;
  lanes_.resize(size_t{size.x} * size.y * size.z);
  while (fibers_.size() < lanes_.size()) fibers_.emplace_back(kStackBytes);
  for (uint32_t i = 0; i < lanes_.size(); ++i) {
    Lane& lane = lanes_[i];
    lane.fiber = &fibers_[i];
    lane.fiber->restart(lane_main);
    lane.stop = {Reason::barrier, 0};
    lane.view = {.thread_index = {i % size.x, i / size.x % size.y, i / size.x / size.y},
                 .block_index = index,
                 .block_size = size,
                 .grid_size = shape.grid,
                 .wave_size = wave_size,
                 .index_in_wave = static_cast<int>(i) & (wave_size - 1),
                 .shared = shared_.data()};
  }
}

void Block::run_wave(Lane* begin, Lane* end) {
  wave_end_ = end;
  while (true) {
    scheduler_.switch_to(advance(begin));
    const Lane* shuffling = std::find_if(
        begin, end, [](const Lane& lane) { return lane.stop.reason == Reason::shuffle; });
    if (shuffling == end) return;
    deliver_shuffle(begin, *shuffling);
  }
}

void Block::deliver_shuffle(Lane* begin, const Lane& model) {
  for (Lane* lane = begin; lane != wave_end_; ++lane) {
    if (lane->stop.reason == Reason::returned) continue;
    if (lane->stop != model.stop) report_divergence(model, *lane);
    const bool offered =
        lane->source < wave_end_ - begin && begin[lane->source].stop.reason == Reason::shuffle;
    lane->received = offered ? begin[lane->source].bits : ~uint64_t{0};
  }
}

/// The fiber to run next: the wave's first live lane from `candidate` on, or else the scheduler.
Fiber& Block::advance(Lane* candidate) {
  while (candidate != wave_end_ && candidate->stop.reason == Reason::returned) ++candidate;
  running_ = candidate;
  return candidate == wave_end_ ? scheduler_ : *candidate->fiber;
}

void Block::lane_main() {
  Block& block = *running_block;
  Lane& lane = *block.running_;
  lane.fiber->arrive();
  (*block.kernel_)();
  lane.stop.reason = Reason::returned;
  lane.stop.line = 0;
  lane.fiber->switch_to(block.advance(&lane + 1));
}

void Block::report_divergence(const Lane& one, const Lane& other) const {
  const auto describe = [&](const Lane& lane) {
    const std::string name = "thread " + std::to_string(&lane - lanes_.data());
    if (lane.stop.reason == Reason::returned) return name + " has returned";
    return name + " waits at the " + (lane.stop.reason == Reason::barrier ? "barrier" : "shuffle") +
           " on line " + std::to_string(lane.stop.line);
  };
  const Dim3 index = one.view.block_index;
  throw Divergence("divergence in block (" + std::to_string(index.x) + ", " +
                   std::to_string(index.y) + ", " + std::to_string(index.z) +
                   "): " + describe(one) + ", but " + describe(other));
}

const LaneView& this_lane() {
  return running_block->running_->view;
}

void wait_for_block(int line) {
  Block& block = *running_block;
  Block::Lane& lane = *block.running_;
  lane.stop = {Block::Reason::barrier, line};
  lane.fiber->switch_to(block.advance(&lane + 1));
}

uint64_t exchange_in_wave(uint64_t bits, int source, int line) {
  Block& block = *running_block;
  Block::Lane& lane = *block.running_;
  lane.stop = {Block::Reason::shuffle, line};
  lane.bits = bits;
  lane.source = source;
  lane.fiber->switch_to(block.advance(&lane + 1));
  return lane.received;
}

}  // namespace attndiff::host
