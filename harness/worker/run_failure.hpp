#pragma once

#include <stdexcept>
#include <string>

#include "harness/worker/messages.hpp"

namespace attndiff {

/// Ends a case in the worker without an output.
class RunFailure : public std::runtime_error {
 public:
  RunFailure(RunStatus status, const std::string& message, bool explained = true)
      : std::runtime_error(message), status_(status), explained_(explained) {}
  /// False where a plug-in gave a status but no message.
  bool explained() const { return explained_; }
  RunStatus status() const { return status_; }

 private:
  RunStatus status_;
  bool explained_;
};

/// Takes what a DeviceModule call returned.
inline void check_device(const char* error) {
  if (error != nullptr) throw RunFailure(RunStatus::device_fault, error);
}

}  // namespace attndiff
