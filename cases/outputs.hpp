#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace attndiff {

/// The tensor that a row belongs to. `out` stands for the one output of any operator that has no
/// more.
enum class Output : int64_t { out, dq, dk, dv, d_sinks, d_mask };

struct OutputKind {
  const char* name;  // in the plug-in interface
  /// What a row's position counts. Empty if there is one row for each head.
  std::string_view position;
  std::string_view positions;
  /// A row may hold the sum over every sequence, and is then numbered as the first one's.
  bool may_sum_sequences = false;
};

/// In the order of Output.
inline constexpr auto kOutputKinds = std::to_array<OutputKind>({
    {"out", "query", "queries"},
    {"dq", "query", "queries"},
    {"dk", "key", "keys"},
    {"dv", "key", "keys"},
    {"d_sinks", "", "", true},
    {"d_mask", "query", "queries", true},
});

constexpr const OutputKind& kind_of(Output output) {
  return kOutputKinds[static_cast<size_t>(output)];
}

}  // namespace attndiff
