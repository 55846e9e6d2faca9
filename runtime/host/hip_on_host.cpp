#include "runtime/host/hip_on_host.hpp"

#include <new>
#include <string>
#include <utility>

namespace {

struct Failure {
  hipError_t code = hipSuccess;
  std::string text;
  bool collected = true;
};

thread_local Failure latest;

}  // namespace

hipError_t hipGetLastError() {
  return std::exchange(latest.collected, true) ? hipSuccess : latest.code;
}

const char* hipGetErrorString(hipError_t status) {
  if (status == hipSuccess) return "no error";
  return status == latest.code ? latest.text.c_str() : "an earlier launch failed";
}

namespace attndiff::host {

void launch_or_keep_error(const LaunchShape& shape, const std::function<void()>& kernel) {
  try {
    launch(shape, kernel);
  } catch (const std::bad_alloc&) {
    latest = {hipErrorOutOfMemory, "out of memory for the lanes' stacks", false};
  } catch (const std::invalid_argument& error) {
    latest = {hipErrorInvalidConfiguration, error.what(), false};
  } catch (const std::exception& error) {
    latest = {hipErrorLaunchFailure, error.what(), false};
  }
}

}  // namespace attndiff::host
