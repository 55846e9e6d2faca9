#pragma once

#include "runtime/hip_error.hpp"

namespace attndiff {

/// A point in a stream's work, timed by the device. GPU builds only.
class Event {
 public:
  Event() { check_hip(hipEventCreate(&event_), "creating an event"); }
  ~Event() { static_cast<void>(hipEventDestroy(event_)); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void record(hipStream_t stream = nullptr) {
    check_hip(hipEventRecord(event_, stream), "recording an event");
  }

  /// Waits for this event. Both must have been recorded.
  double seconds_since(const Event& start) const {
    check_hip(hipEventSynchronize(event_), "waiting for an event");
    float milliseconds = 0;
    check_hip(hipEventElapsedTime(&milliseconds, start.event_, event_), "timing two events");
    return milliseconds * 1e-3;
  }

 private:
  hipEvent_t event_ = nullptr;
};

}  // namespace attndiff
