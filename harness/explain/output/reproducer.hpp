#pragma once

#include <string>
#include <vector>

#include "harness/explain/recording.hpp"

namespace attndiff::explain {

/// Of tensors.safetensors and explanation.json. python/reproducer/recorded_call.py checks it.
inline constexpr int kReproducerVersion = 1;

/// Holds the copy of an adapter, and nothing of the user's.
inline constexpr const char* kAdapterCopy = "attndiff_adapter";

struct NamedFile {
  std::string name;  ///< may lie in kAdapterCopy
  std::string content;
};

/// tensors.safetensors, repro.py and the modules that it imports.
std::vector<NamedFile> reproducer_files(const Recording& recording, const Explanation& explanation,
                                        const Implementation& implementation,
                                        const Settings& settings);

}  // namespace attndiff::explain
