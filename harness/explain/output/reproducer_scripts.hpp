#pragma once

#include <string>
#include <vector>

#include "harness/explain/output/reproducer.hpp"

namespace attndiff::explain {

/// How repro.py reaches an implementation.
struct Caller {
  std::string kind;  ///< names the module call_KIND.py
  std::string path;  ///< relative to kAdapterCopy for a shipped adapter
  std::vector<NamedFile> scripts;
};

Caller caller_of(const Implementation& implementation);

}  // namespace attndiff::explain
