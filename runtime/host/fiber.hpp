#pragma once

#include <cstddef>

// Define ATTNDIFF_PORTABLE_FIBERS to use ucontext, which makes a system call at each switch.
#if !defined(__x86_64__) && !defined(ATTNDIFF_PORTABLE_FIBERS)
#define ATTNDIFF_PORTABLE_FIBERS
#endif
#ifdef ATTNDIFF_PORTABLE_FIBERS
#include <ucontext.h>
#endif

namespace attndiff::host {

/// A call stack that runs until it hands over to another. It never changes threads.
class Fiber {
 public:
  /// Stands for the calling thread's own stack.
  Fiber() = default;
  /// Owns a stack with a guard page below it. Throws std::bad_alloc.
  explicit Fiber(size_t stack_bytes);
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Drops whatever was running. The next switch to this fiber calls `entry`, which must call
  /// `arrive` first and must never return.
  void restart(void (*entry)());
  void arrive();

  /// Suspends this fiber, which must be the running one, and resumes `next`.
  void switch_to(Fiber& next);

 private:
#ifdef ATTNDIFF_PORTABLE_FIBERS
  ucontext_t context_{};
#else
  void* stack_pointer_ = nullptr;
#endif
  void* mapping_ = nullptr;
  size_t mapping_bytes_ = 0;
  const void* stack_ = nullptr;
  size_t stack_bytes_ = 0;
  // AddressSanitizer's bookkeeping. The fake stack outlives restarts: a new one costs system calls.
  [[maybe_unused]] void* fake_stack_ = nullptr;
  [[maybe_unused]] Fiber* previous_ = nullptr;
};

}  // namespace attndiff::host
