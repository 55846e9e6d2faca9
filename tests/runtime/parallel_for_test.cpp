#include "runtime/parallel_for.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <latch>
#include <stdexcept>
#include <vector>

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

TEST_CASE("a loop gets every thread") {
  for (int round = 0; round < 3; ++round) {
    std::latch all_here(thread_count());
    std::atomic<int> met = 0;
    parallel_for(thread_count(), [&](int64_t) {
      all_here.arrive_and_wait();
      ++met;
    });
    CHECK(met == thread_count());
  }
}

TEST_CASE("loops from several threads each visit every index once, and keep their own errors") {
  const auto miscounts = [](bool throws) {
    int64_t wrong = 0;
    for (int round = 0; round < 100; ++round) {
      std::vector<int> visits(64);
      try {
        parallel_for(8, [&](int64_t outer) {
          if (throws && outer == 5) throw std::runtime_error("five");
          parallel_for(8, [&](int64_t inner) { ++visits[outer * 8 + inner]; });
        });
        wrong += throws || std::ranges::count(visits, 1) != 64 ? 1 : 0;
      } catch (const std::runtime_error&) {
        wrong += throws ? 0 : 1;
      }
    }
    return wrong;
  };
  std::vector<std::future<int64_t>> callers;
  for (const bool throws : {false, true, false})
    callers.push_back(std::async(std::launch::async, miscounts, throws));
  for (std::future<int64_t>& caller : callers) CHECK(caller.get() == 0);
}

}  // namespace
}  // namespace attndiff
