#include "runtime/spin.hpp"

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

/// How often a spin of 1,000 ticks reads a clock that gains `step` at each read and wraps at
/// `wrap`.
long long reads_in_a_spin(long long step, long long wrap) {
  long long reads = 0;
  spin_for_ticks(1000, [&] {
    if (reads > 2000) FAIL("the spin does not end");
    return reads++ * step % wrap;
  });
  return reads;
}

TEST_CASE("a spin lasts until its clock has advanced far enough") {
  CHECK(reads_in_a_spin(10, 1 << 20) == 101);
  CHECK(reads_in_a_spin(1, 1 << 20) == 1001);
}

TEST_CASE("a spin ends on a clock that stands still or wraps") {
  CHECK(reads_in_a_spin(0, 1 << 20) == 1001);
  CHECK(reads_in_a_spin(10, 256) == 1001);
}

}  // namespace
}  // namespace attndiff
