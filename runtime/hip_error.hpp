#pragma once

#include <stdexcept>
#include <string>

#include "runtime/hip.hpp"

namespace attndiff {

class HipError : public std::runtime_error {
 public:
  HipError(hipError_t status, const char* what)
      : std::runtime_error(std::string(what) + ": " + hipGetErrorString(status)), code(status) {}

  hipError_t code;
};

/// Throws a HipError that starts with `what`, unless `status` is success.
inline void check_hip(hipError_t status, const char* what) {
  if (status == hipSuccess) return;
  // The runtime also keeps the error, and would blame the next launch for it.
  static_cast<void>(hipGetLastError());
  throw HipError(status, what);
}

}  // namespace attndiff
