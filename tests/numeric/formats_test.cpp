#include "numeric/formats.hpp"

#include <cmath>
#include <limits>

#include "numeric/hash.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

/// The value of a non-negative code point, from IEEE 754's definition.
double defined_value(int code, int mantissa_bits, int bias) {
  const int exponent = code >> mantissa_bits;
  const double fraction = std::ldexp(code & ((1 << mantissa_bits) - 1), -mantissa_bits);
  return exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
}

/// Checks every finite code point, and the floats at and on both sides of every rounding boundary.
template <typename T>
int count_mismatches(int mantissa_bits, int bias, int infinity) {
  int mismatches = 0;
  for (int code = 0; code < infinity; ++code) {
    const double value = defined_value(code, mantissa_bits, bias);
    const auto tie = static_cast<float>((value + defined_value(code + 1, mantissa_bits, bias)) / 2);
    mismatches += to_float(T{static_cast<uint16_t>(code)}) != value;
    mismatches += to_float(T{static_cast<uint16_t>(code | 0x8000)}) != -value;
    mismatches += from_float<T>(static_cast<float>(-value)).bits != (code | 0x8000);
    mismatches += from_float<T>(std::nextafter(tie, 0.0F)).bits != code;
    mismatches += from_float<T>(tie).bits != code + code % 2;
    mismatches += from_float<T>(std::nextafter(tie, INFINITY)).bits != code + 1;
  }
  return mismatches;
}

TEST_CASE("16-bit formats decode and round as IEEE 754 defines") {
  CHECK(count_mismatches<Fp16>(10, 15, 0x7C00) == 0);
  CHECK(count_mismatches<Bf16>(7, 127, 0x7F80) == 0);
}

TEST_CASE("infinity, NaN and far underflow survive conversion") {
  CHECK(to_float(from_float<Fp16>(1e30F)) == INFINITY);
  CHECK(to_float(from_float<Fp16>(-INFINITY)) == -INFINITY);
  CHECK(to_float(from_float<Bf16>(INFINITY)) == INFINITY);
  CHECK(from_float<Fp16>(std::numeric_limits<float>::denorm_min()).bits == 0);
  CHECK(std::isnan(to_float(from_float<Fp16>(float_of(0x7F800001)))));
  CHECK(std::isnan(to_float(from_float<Bf16>(float_of(0xFFFFFFFF)))));
}

TEST_CASE("the hash stream is SplitMix64's published sequence") {
  CHECK(hash_at(0, 0) == 0xE220A8397B1DCDAFULL);
  CHECK(hash_at(0, 1) == 0x6E789E6AA1B965F4ULL);
  CHECK(hash_of(0, 0, 7) == hash_at(0xE220A8397B1DCDAFULL, 7));
}

}  // namespace
}  // namespace attndiff
