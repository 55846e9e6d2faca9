#include "runtime/host/fiber.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <new>

#if defined(__SANITIZE_ADDRESS__)
#define ATTNDIFF_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ATTNDIFF_ASAN
#endif
#endif

#ifdef ATTNDIFF_ASAN
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#endif

#ifndef ATTNDIFF_PORTABLE_FIBERS
// Pushes the callee-saved registers of the System V ABI, and pops those of the other stack.
extern "C" void attndiff_switch_stacks(void** save, void* load);
asm(R"(
  .pushsection .text
  .p2align 4
  .globl attndiff_switch_stacks
  .hidden attndiff_switch_stacks
  .type attndiff_switch_stacks, @function
attndiff_switch_stacks:
  pushq %rbp; pushq %rbx; pushq %r12; pushq %r13; pushq %r14; pushq %r15
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  popq %r15; popq %r14; popq %r13; popq %r12; popq %rbx; popq %rbp
  ret
  .size attndiff_switch_stacks, . - attndiff_switch_stacks
  .popsection
)");
#endif

namespace attndiff::host {

Fiber::Fiber(size_t stack_bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  mapping_bytes_ = stack_bytes + 2 * page;
  mapping_ = mmap(nullptr, mapping_bytes_, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  // Guard pages use up the process's allowance of mappings. A stack works without one.
  static_cast<void>(mprotect(mapping_, page, PROT_NONE));
  stack_ = static_cast<char*>(mapping_) + page;
  // Stacks that all ended on a page boundary would compete for the same few cache sets.
  thread_local size_t created = 0;
  stack_bytes_ = stack_bytes + created++ * 320 % 4096;
}

Fiber::~Fiber() {
  if (mapping_ == nullptr) return;
#ifdef ATTNDIFF_ASAN
  __asan_unpoison_memory_region(stack_, stack_bytes_);
#endif
  munmap(mapping_, mapping_bytes_);
}

void Fiber::restart(void (*entry)()) {
  char* const bottom = static_cast<char*>(const_cast<void*>(stack_));
#ifdef ATTNDIFF_PORTABLE_FIBERS
  [[maybe_unused]] char* const in_use = bottom;
  getcontext(&context_);
  context_.uc_stack.ss_sp = bottom;
  context_.uc_stack.ss_size = stack_bytes_;
  makecontext(&context_, entry, 0);
#else
  [[maybe_unused]] char* const in_use =
      stack_pointer_ ? static_cast<char*>(stack_pointer_) : bottom;
#endif
#ifdef ATTNDIFF_ASAN
  // The frames that never returned left their red zones behind.
  __asan_unpoison_memory_region(in_use, static_cast<size_t>(bottom + stack_bytes_ - in_use));
#endif
#ifndef ATTNDIFF_PORTABLE_FIBERS
  // Six registers, the address to resume at, and a null return address that ends backtraces.
  auto* const frame = reinterpret_cast<uintptr_t*>(bottom + stack_bytes_) - 8;
  for (int i = 0; i < 8; ++i) frame[i] = 0;
  frame[6] = reinterpret_cast<uintptr_t>(entry);
  stack_pointer_ = frame;
#endif
}

void Fiber::arrive() {
#ifdef ATTNDIFF_ASAN
  // This is also how a thread's own fiber learns the bounds of its stack.
  __sanitizer_finish_switch_fiber(fake_stack_, &previous_->stack_, &previous_->stack_bytes_);
#endif
}

void Fiber::switch_to(Fiber& next) {
  if (&next == this) return;
#ifdef ATTNDIFF_ASAN
  next.previous_ = this;
  __sanitizer_start_switch_fiber(&fake_stack_, next.stack_, next.stack_bytes_);
#endif
#ifdef ATTNDIFF_PORTABLE_FIBERS
  swapcontext(&context_, &next.context_);
#else
  attndiff_switch_stacks(&stack_pointer_, next.stack_pointer_);
#endif
  arrive();
}

}  // namespace attndiff::host
