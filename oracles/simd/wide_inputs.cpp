// The generators are inline functions that other code shares, so this file is built with no wider
// flags. Only what is inlined into a loop with a target of its own uses that target.
#include "oracles/simd/wide_inputs.hpp"

#include "cases/inputs/generate.hpp"
#include "cases/read_token.hpp"

namespace attndiff {
namespace {

constexpr int32_t kMostWideChannels = 1024;

struct BaselineLoop {
  template <typename T, typename ValueAt>
  [[gnu::flatten]] static void fill(T* out, int32_t channels, ValueAt value_at) {
    for (int32_t c = 0; c < channels; ++c) out[c] = value_at(c);
  }
};

#ifdef ATTNDIFF_X86_LEVELS
struct Avx2Loop {
  template <typename T, typename ValueAt>
  [[gnu::flatten, gnu::target("avx2")]] static void fill(T* out, int32_t channels,
                                                         ValueAt value_at) {
    for (int32_t c = 0; c < channels; ++c) out[c] = value_at(c);
  }
};

struct Avx512Loop {
  template <typename T, typename ValueAt>
  [[gnu::flatten, gnu::target("avx512f,avx512dq,avx512vl,avx512bw")]] static void fill(
      T* out, int32_t channels, ValueAt value_at) {
    for (int32_t c = 0; c < channels; ++c) out[c] = value_at(c);
  }
};
#endif

template <typename Loop>
[[gnu::flatten]] void read_wide(const Problem& problem, const Token& token, double* out) {
  const int32_t channels = channels_of(problem.inputs, token.role);
  if (channels > kMostWideChannels || is_quantised(format_of(problem.inputs, token.role)))
    return read_token(problem, token, out);
  alignas(64) float values[kMostWideChannels];
  generate_row(problem.inputs, token,
               [&](auto value_at) { Loop::fill(values, channels, value_at); });
  with_element_type(problem.dtype, [&]<typename T>(T) {
    Loop::fill(out, channels, [&](int32_t c) { return to_float(from_float<T>(values[c])); });
  });
}

}  // namespace

void read_token_baseline(const Problem& problem, const Token& token, double* out) {
  read_wide<BaselineLoop>(problem, token, out);
}

#ifdef ATTNDIFF_X86_LEVELS
void read_token_avx2(const Problem& problem, const Token& token, double* out) {
  read_wide<Avx2Loop>(problem, token, out);
}

void read_token_avx512(const Problem& problem, const Token& token, double* out) {
  read_wide<Avx512Loop>(problem, token, out);
}
#endif

}  // namespace attndiff
