#pragma once

#include <string>
#include <vector>

#include "harness/explain/recording.hpp"

namespace attndiff::explain {

/// Of tensors.safetensors and explanation.json. python/reproducer/recorded_call.py checks it.
inline constexpr int kReproducerVersion = 1;

struct NamedFile {
  std::string name;
  std::string content;
};

/// tensors.safetensors, repro.py and the two modules that it imports.
std::vector<NamedFile> reproducer_files(const Recording& recording, const Explanation& explanation,
                                        const Implementation& implementation,
                                        const Settings& settings);

}  // namespace attndiff::explain
