#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace attndiff {

/// Takes items numbered from `first` from any thread, and hands them on one at a time, in order.
template <typename Item>
class InOrder {
 public:
  explicit InOrder(size_t most_waiting, int64_t first = 0) : waiting_(most_waiting), next_(first) {}

  /// Waits until there is room for that item. False once stopped.
  bool await_room(int64_t number) {
    std::unique_lock lock(mutex_);
    room_.wait(lock, [&] { return stopped_ || number < next_ + std::ssize(waiting_); });
    return !stopped_;
  }

  /// Calls `take` for each item whose turn has come, unless another thread is doing so. If `take`
  /// throws, no later item is handed on.
  template <typename Take>
  void put(int64_t number, Item item, const Take& take) {
    auto held = std::make_unique<Item>(std::move(item));
    std::unique_lock lock(mutex_);
    slot(number) = std::move(held);
    if (std::exchange(handing_on_, true)) return;
    while ((held = std::move(slot(next_)))) {
      lock.unlock();
      take(*held);
      held.reset();
      lock.lock();
      ++next_;
      // Waking every thread for each free slot would cost more than a small item does.
      if (next_ % kWakeInterval == 0 || !slot(next_)) room_.notify_all();
    }
    handing_on_ = false;
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    room_.notify_all();
  }

  /// The number of the first item that has not been handed on.
  int64_t next() const {
    const std::lock_guard lock(mutex_);
    return next_;
  }

 private:
  static constexpr int64_t kWakeInterval = 256;

  std::unique_ptr<Item>& slot(int64_t number) { return waiting_[number % waiting_.size()]; }

  mutable std::mutex mutex_;
  std::condition_variable room_;
  std::vector<std::unique_ptr<Item>> waiting_;
  int64_t next_;
  bool handing_on_ = false;
  bool stopped_ = false;
};

}  // namespace attndiff
