#pragma once

#include <string>
#include <vector>

namespace attndiff {

/// Where an implementation's output must keep every bit. The rest is reported and never fails.
struct Promises {
  bool reruns = true;
  bool splits = false;
  bool layouts = false;
  std::vector<std::string> same_as;  // other implementations, by name
};

}  // namespace attndiff
