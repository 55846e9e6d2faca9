#include "runtime/parallel_for.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace attndiff {
namespace {

constexpr int64_t kMostThreads = 128;

int64_t usable_cpus() {
  cpu_set_t allowed;
  int64_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : static_cast<int64_t>(std::thread::hardware_concurrency());
  // A container often sees every CPU of its node but has a quota of a few.
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cpus = std::min(cpus, (quota + period - 1) / period);
  }
  return cpus;
}

class Pool {
 public:
  explicit Pool(int helpers) {
    for (int i = 0; i < helpers; ++i) threads_.emplace_back([this] { help(); });
  }

  /// False if the pool is taken.
  bool try_run(int64_t count, const std::function<void(int64_t)>& body) {
    std::unique_lock lock(mutex_);
    if (body_ != nullptr) return false;
    body_ = &body;
    count_ = count;
    next_ = 0;
    for (int64_t i = 1; i < std::min<int64_t>(count, thread_count()); ++i) work_.notify_one();
    drain(lock);
    idle_.wait(lock, [this] { return active_ == 0; });
    body_ = nullptr;
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return true;
  }

 private:
  void help() {
    std::unique_lock lock(mutex_);
    while (true) {
      work_.wait(lock, [this] { return body_ != nullptr && next_ < count_; });
      drain(lock);
    }
  }

  void drain(std::unique_lock<std::mutex>& lock) {
    ++active_;
    lock.unlock();
    std::exception_ptr error;
    try {
      for (int64_t i = next_++; i < count_; i = next_++) (*body_)(i);
    } catch (...) {
      error = std::current_exception();
      next_ = count_;
    }
    lock.lock();
    if (!error_) error_ = error;
    if (--active_ == 0) idle_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable idle_;
  const std::function<void(int64_t)>* body_ = nullptr;
  int64_t count_ = 0;
  std::atomic<int64_t> next_ = 0;
  int active_ = 0;
  std::exception_ptr error_;
  std::vector<std::thread> threads_;
};

}  // namespace

int thread_count() {
  static const int count = [] {
    const char* chosen = std::getenv("ATTNDIFF_THREADS");
    const int64_t wanted = chosen != nullptr ? std::strtol(chosen, nullptr, 10) : 0;
    return static_cast<int>(
        std::clamp<int64_t>(wanted > 0 ? wanted : usable_cpus(), 1, kMostThreads));
  }();
  return count;
}

void parallel_for(int64_t count, const std::function<void(int64_t)>& body) {
  // Never destroyed: joining at exit would wait for a kernel that hangs.
  static Pool* const pool = new Pool(thread_count() - 1);
  if (count > 1 && pool->try_run(count, body)) return;
  for (int64_t i = 0; i < count; ++i) body(i);
}

}  // namespace attndiff
