#include "cases/side_inputs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

namespace attndiff {

std::vector<float> sized_sinks(uint64_t seed, Format dtype, int64_t heads, int64_t keys,
                               double typical_score) {
  // bf16 has only some hundred values that are large enough to matter, so with many heads a few
  // must be the same.
  constexpr int kMostDraws = 64;
  const double half = static_cast<double>(std::max<int64_t>(keys, 1)) / 2;
  const std::array sizes = {std::round(8 * std::log(half)) / 8, 9.0, 4.0, 0.0};
  std::vector<float> sinks(heads);
  std::unordered_set<float> taken;
  for (int64_t head = 0; head < heads; ++head) {
    for (int draw = 0; draw < kMostDraws; ++draw) {
      const double unit = 2 * hashed_mantissa(hash_of(seed, Stream::sinks, head, draw)) - 3;
      const double sink = typical_score + sizes[head % 4] + unit * (1 + draw / 16.0);
      sinks[head] = rounded_to(dtype, static_cast<float>(sink));
      if (taken.insert(sinks[head]).second) break;
    }
  }
  return sinks;
}

std::vector<float> alibi_slopes(Alibi alibi, uint64_t seed, int64_t heads) {
  std::vector<float> slopes(heads);
  for (int64_t head = 0; head < heads; ++head) {
    const uint64_t bits = hash_of(seed, Stream::slopes, head);
    const double exponent = -8.0 * static_cast<double>(head + 1) / static_cast<double>(heads);
    // The formula's are kept to the 8 bits of bf16, so that no maths library can change them.
    slopes[head] = alibi == Alibi::drawn
                       ? std::ldexp(hashed_mantissa(bits), -2 - static_cast<int>(bits % 7))
                       : rounded_to(Format::bf16, static_cast<float>(std::exp2(exponent)));
  }
  return slopes;
}

RopeTurns::RopeTurns(const InputSpec& spec)
    : seed_(hash_of(spec.side_seed, Stream::turns)),
      dtype_(spec.dtype),
      gain_(1 + hashed_mantissa(seed_) / 8.0) {
  if (is_telescope(spec.generator)) return;
  const auto theta = static_cast<double>(10'000 + seed_ % 40'000);
  for (int32_t c = 0; c < spec.rope.channels; c += 2) {
    frequencies_.push_back(
        static_cast<float>(std::pow(theta, -static_cast<double>(c) / spec.rope.channels)));
  }
}

Turn RopeTurns::at(int64_t position, int32_t pair) const {
  if (frequencies_.empty()) {
    const uint32_t quarters = hash_channel(hash_at(seed_, position), pair) >> 30;
    const float sign = quarters < 2 ? 1.0F : -1.0F;
    return quarters % 2 == 0 ? Turn{sign, 0} : Turn{0, sign};
  }
  const double angle = static_cast<double>(position) * frequencies_[pair];
  return {rounded_to(dtype_, static_cast<float>(gain_ * std::cos(angle))),
          rounded_to(dtype_, static_cast<float>(gain_ * std::sin(angle)))};
}

}  // namespace attndiff
