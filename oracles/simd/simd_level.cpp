#include "oracles/simd/simd_level.hpp"

#include <cstdlib>
#include <string>

#include "cases/input_error.hpp"

namespace attndiff {

std::vector<SimdLevel> usable_simd_levels() {
  std::vector<SimdLevel> levels = {{"baseline", &kBlockMathBaseline, read_token_baseline}};
#ifdef ATTNDIFF_X86_LEVELS
  // The features that CMakeLists.txt turns on. These tests cover the system's support too.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return levels;
  levels.push_back({"avx2", &kBlockMathAvx2, read_token_avx2});
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    levels.push_back({"avx512", &kBlockMathAvx512, read_token_avx512});
  }
#endif
  return levels;
}

SimdLevel simd_level() {
  static const std::vector<SimdLevel> levels = usable_simd_levels();
  const char* chosen = std::getenv("ATTNDIFF_SIMD");
  if (chosen == nullptr || *chosen == '\0') return levels.back();
  std::string names;
  for (const SimdLevel& level : levels) {
    if (level.name == chosen) return level;
    names.append(names.empty() ? "" : ", ").append(level.name);
  }
  throw InputError("ATTNDIFF_SIMD is '" + std::string(chosen) + "'; on this CPU it may be " +
                   names);
}

}  // namespace attndiff
