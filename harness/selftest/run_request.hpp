#pragma once

#include "harness/selftest/request.hpp"

namespace attndiff::selftest {

/// Runs the selftest, prints and stores its scorecard, and returns the exit code.
int run_request(const Request& request);

}  // namespace attndiff::selftest
