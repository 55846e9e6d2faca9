#pragma once

#include <stdexcept>
#include <string>

#include "harness/worker/messages.hpp"

namespace attndiff {

/// Ends a case in the worker without an output.
class RunFailure : public std::runtime_error {
 public:
  RunFailure(RunStatus status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  RunStatus status() const { return status_; }

 private:
  RunStatus status_;
};

/// Takes what a DeviceModule call returned.
inline void check_device(const char* error) {
  if (error != nullptr) throw RunFailure(RunStatus::device_fault, error);
}

}  // namespace attndiff
