#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "cases/inputs/input_spec.hpp"

namespace attndiff {

/// What is known of stored activations without holding their values.
struct ActivationFacts {
  /// Of the tensors' formats, shapes and values, and nothing else. It is above 0.
  int64_t hash = 0;
  InputFiles tensors{};  // with no pointers
  int64_t head_dim = 0;
  int64_t v_head_dim = 0;
  std::vector<float> sinks;  // one for each query head, or none
};

struct Activations {
  ActivationFacts facts;
  std::array<std::vector<uint8_t>, 3> bytes;  // of Q, K and V

  /// They point into `bytes`.
  InputFiles tensors() const;
};

/// Reads q, k, v and perhaps sinks from a safetensors file, or from a folder of .npy files. Throws
/// InputError, which names the file, unless they are whole, finite and fit together.
Activations read_activations(const std::filesystem::path& path);

}  // namespace attndiff
