// Reads rows of a floating-point tensor whose format is known only at run time.
#pragma once

#include "kernels/builtin/pack.hpp"

namespace attndiff::backward {

/// Eight consecutive channels.
struct Octet {
  Float4 low, high;
};

/// Not inlined, since a kernel would hold a copy for each row that a lane loads.
[[gnu::noinline]] __device__ inline Octet load_one_by_one(Format format, const void* data,
                                                          int64_t first, int64_t stride,
                                                          int count) {
  Octet octet{};
  ATTNDIFF_UNROLL
  for (int i = 0; i < 4; ++i) {
    if (i < count) octet.low[i] = load_element(format, data, first + i * stride);
    if (i + 4 < count) octet.high[i] = load_element(format, data, first + (i + 4) * stride);
  }
  return octet;
}

/// A row is known by its offset in elements.
struct FloatRows : HeadTensor {
  static constexpr int64_t kNoRow = INT64_MIN;

  /// Channels from `first` on, of several rows whose loads are then in flight together. Channels
  /// past the last are zero, and so is all of kNoRow.
  template <int Rows>
  __device__ __forceinline__ void load(const int64_t (&rows)[Rows], int first,
                                       Octet (&octets)[Rows]) const {
    if (is_packed) {
      if (format == Format::bf16) return load_packs<Bf16>(rows, first, octets);
      if (format == Format::fp16) return load_packs<Fp16>(rows, first, octets);
      return load_packs<float>(rows, first, octets);
    }
    ATTNDIFF_UNROLL
    for (int i = 0; i < Rows; ++i) {
      octets[i] = rows[i] == kNoRow
                      ? Octet{}
                      : load_one_by_one(format, data, rows[i] + first * channel_stride,
                                        channel_stride, channels - first);
    }
  }

  __device__ float at(int64_t row, int channel) const {
    return load_element(format, data, row + channel * channel_stride);
  }

  __device__ void store(int64_t row, int channel, float value) const {
    store_element(format, data, row + channel * channel_stride, value);
  }

  Format format = Format::fp32;
  int channels = 0;
  bool is_packed = false;  // every row is whole, aligned Packs

 private:
  template <typename T, int Rows>
  __device__ __forceinline__ void load_packs(const int64_t (&rows)[Rows], int first,
                                             Octet (&octets)[Rows]) const {
    ATTNDIFF_UNROLL
    for (int i = 0; i < Rows; ++i) {
      Pack<T> pack{};
      if (rows[i] != kNoRow && first < channels)
        pack = *reinterpret_cast<const Pack<T>*>(static_cast<const T*>(data) + rows[i] + first);
      octets[i] = {pack.low(), pack.high()};
    }
  }
};

/// Of one row of each. Not inlined, since it is only for work that no tile shares.
[[gnu::noinline]] __device__ inline float dot_rows(FloatRows a, int64_t a_row, FloatRows b,
                                                   int64_t b_row) {
  Float4 sums{};
  ATTNDIFF_KEEP_LOOP
  for (int first = 0; first < a.channels; first += kPackChannels) {
    Octet left[1];
    Octet right[1];
    a.load({a_row}, first, left);
    b.load({b_row}, first, right);
    ATTNDIFF_UNROLL
    for (int i = 0; i < 4; ++i)
      sums[i] += left[0].low[i] * right[0].low[i] + left[0].high[i] * right[0].high[i];
  }
  return sums[0] + sums[1] + (sums[2] + sums[3]);
}

}  // namespace attndiff::backward
