#pragma once

#include <string>

#include "harness/sweep/lanes.hpp"

namespace attndiff {

struct DeviceFlag {
  DeviceChoice choice = DeviceChoice::automatic;
  Spread spread;
};

/// Both throw InputError.
DeviceFlag parse_device(const std::string& text);
int64_t parse_jobs(const std::string& text);

}  // namespace attndiff
