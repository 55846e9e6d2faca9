// Exceptions inside a plug-in, status codes at its edge.
#pragma once

#include <cstdint>
#include <new>
#include <stdexcept>
#include <string>

#include "attndiff/plugin.h"

namespace attndiff {

class StatusError : public std::runtime_error {
 public:
  StatusError(int32_t code, const std::string& message)
      : std::runtime_error(message), status(code) {}

  int32_t status;
};

/// Returns the status that `body` returns, or the one for what it throws.
template <typename Body>
int32_t status_of(attndiff_reply* reply, Body&& body) noexcept {
  try {
    return body();
  } catch (const StatusError& error) {
    return attndiff_fail(reply, error.status, error.what());
  } catch (const std::bad_alloc&) {
    return attndiff_fail(reply, ATTNDIFF_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return attndiff_fail(reply, ATTNDIFF_ERROR, error.what());
  } catch (...) {
    return attndiff_fail(reply, ATTNDIFF_ERROR, "an exception of unknown type");
  }
}

}  // namespace attndiff
