#include "harness/operators/softmax/appended_token.hpp"

#include <cmath>
#include <vector>

#include "cases/layouts/tensor_fill.hpp"

namespace attndiff {
namespace {

/// Each product, their sum and a quotient by the scale may be rounded to the dtype.
constexpr double kRoundingsOfAppend = 3;

/// A channel with no rounding at all, and the size of the terms that a kernel may round.
struct ExactChannel {
  double value;
  double rounded_size;
};

ExactChannel rotated_channel(RopeSpec rope, RopeTables tables, int64_t position,
                             const std::vector<float>& given, int32_t channel) {
  const RopePair pair(rope, channel);
  const Turn turn = tables.at(rope, position, pair.column);
  const double own = double{given[channel]} * turn.cos;
  const double other = double{given[pair.partner]} * turn.sin;
  return {pair.is_first ? own - other : own + other, std::abs(own) + std::abs(other)};
}

}  // namespace

bool holds_token(const InputSpec& spec, RopeTables tables, const Token& token, const uint8_t* row) {
  std::vector<float> given(channels_of(spec, token.role));
  generate_row(spec, token, [&](auto value_at) {
    for (int32_t c = 0; c < std::ssize(given); ++c)
      given[c] = rounded_to(spec.dtype, step_value(spec, tables, token, c, value_at));
  });
  const Format format = spec.kv_format;
  const bool is_scaled = is_scaled_byte(format);
  const double scale = is_scaled ? cache_scale(spec, token, 0) : 1;
  const auto as_stored = [&](double value) -> double {
    if (!is_scaled) return value;
    return decode_byte(format, encode_byte(format, static_cast<float>(value / scale)));
  };
  // Below its least normal number, fp16 errs as it does there.
  const double least_size = spec.dtype == Format::fp16 ? 0x1p-14 : 0;
  for (int32_t c = 0; c < std::ssize(given); ++c) {
    const bool is_rotated = token.role == Role::k && c < spec.rope.channels;
    const auto [value, size] = is_rotated
                                   ? rotated_channel(spec.rope, tables, token.position, given, c)
                                   : ExactChannel{given[c], std::abs(given[c])};
    const double slack = is_rotated || is_scaled
                             ? kRoundingsOfAppend * unit_roundoff(spec.dtype) * (size + least_size)
                             : 0;
    const double stored = is_scaled ? decode_byte(format, row[c]) : stored_value(format, row, c);
    if (std::isnan(stored) || stored < as_stored(value - slack) ||
        stored > as_stored(value + slack))
      return false;
  }
  return true;
}

}  // namespace attndiff
