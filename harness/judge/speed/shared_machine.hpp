#pragma once

#include <mutex>
#include <shared_mutex>

namespace attndiff {

/// Lanes work side by side, until one needs the machine's memory or its quiet to itself.
class SharedMachine {
 public:
  [[nodiscard]] std::shared_lock<std::shared_mutex> share() {
    const std::lock_guard in_turn(entrance_);
    return std::shared_lock(use_);
  }

  /// Waits for the cases that are running, and lets no other start.
  [[nodiscard]] std::unique_lock<std::shared_mutex> take() {
    const std::lock_guard in_turn(entrance_);
    return std::unique_lock(use_);
  }

 private:
  std::mutex entrance_;  // or a stream of sharers would keep a taker waiting for ever
  std::shared_mutex use_;
};

}  // namespace attndiff
