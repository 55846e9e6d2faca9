#include "reports/gate/speed_limit.hpp"

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

/// In microseconds: wall, CPU and device.
bool is_past_tenth_on_gpu(CallTimes earlier, CallTimes now) {
  for (CallTimes* times : {&earlier, &now})
    *times = {1e-6 * times->wall_seconds, 1e-6 * times->cpu_seconds, 1e-6 * times->device_seconds};
  Result result;
  result.device = "gpu";
  return SpeedLimit(earlier, now, ResultKind(result), 1.1).is_exceeded_by(now);
}

TEST_CASE("a long call on a GPU is held to the factor, by the device's clock") {
  CHECK(is_past_tenth_on_gpu({2020, 5, 2000}, {2020, 5, 2210}));
  CHECK_FALSE(is_past_tenth_on_gpu({2020, 5, 2000}, {9000, 5, 2190}));
}

TEST_CASE("the wall clock serves where either side lacks the device's") {
  CHECK(is_past_tenth_on_gpu({2020, 5, 0}, {2300, 5, 2000}));
  CHECK_FALSE(is_past_tenth_on_gpu({2020, 5, 1000}, {2100, 5, 0}));
}

TEST_CASE("a call of microseconds may vary by more, and by more still if Python launches it") {
  CHECK_FALSE(is_past_tenth_on_gpu({14, 3, 8}, {18, 3, 12}));
  CHECK(is_past_tenth_on_gpu({14, 3, 8}, {36, 3, 30}));
  CHECK_FALSE(is_past_tenth_on_gpu({70, 60, 65}, {95, 85, 90}));
}

TEST_CASE("a host that waits for the GPU within the call does not widen its limit") {
  CHECK(is_past_tenth_on_gpu({5000, 5000, 5000}, {5600, 5600, 5600}));
}

}  // namespace
}  // namespace attndiff
