// Reads the records of an fp8_ds_mla cache that a list of indices names.
#pragma once

#include "kernels/sparse/launch.hpp"
#include "numeric/byte_formats.hpp"
#include "runtime/float4.hpp"

namespace attndiff::sparse {

inline constexpr int kV32Channels = 576;
inline constexpr int kV4Channels = 512;
inline constexpr int kValueChannels = 512;

/// One record's parts. `codes` is null for padding.
struct RecordParts {
  const uint8_t* codes;
  const uint8_t* scales;
  const Bf16* rope;
  Format format;
  bool is_v4;

  /// Channels 4 * quad and the three after it.
  __device__ Float4 read(int quad) const {
    const int first = 4 * quad;
    const int latent = is_v4 ? 448 : 512;
    if (codes == nullptr) return Float4{};
    if (first >= latent) {
      const Bf16* at = rope + (first - latent);
      return Float4{to_float(at[0]), to_float(at[1]), to_float(at[2]), to_float(at[3])};
    }
    // An e8m0 byte of 0 is 2^-127, which fp32 holds only as a subnormal.
    const uint32_t exponent = scales[first / 64];
    const float scale = is_v4 ? float_of(exponent == 0 ? 1U << 22 : exponent << 23)
                              : reinterpret_cast<const float*>(scales)[first / 128];
    const auto value = [&](int i) { return scale * decode_byte(format, codes[first + i]); };
    return Float4{value(0), value(1), value(2), value(3)};
  }
};

/// A cache, and each query's slots in it. An absent one has lists of width 0.
struct KeyList {
  KeyList() = default;

  KeyList(const attndiff_call& call, const char* cache_name, const char* list_name,
          const char* fnuz_flag, int64_t tokens, int channels)
      : format(fp8_format(call, fnuz_flag)), is_v4(channels == kV4Channels) {
    if (attndiff_find_tensor(&call, list_name) == nullptr) return;
    const attndiff_tensor& cache =
        tensor_of(call, cache_name, ATTNDIFF_BYTES, {kAnySize, kAnySize, is_v4 ? 584 : 656});
    const attndiff_tensor& list = tensor_of(call, list_name, ATTNDIFF_INT32, {tokens, kAnySize});
    refuse_unless(cache.shape[1] > 0 && cache.strides[0] % 4 == 0, "pages must be aligned");
    pages = Rows<const uint8_t>(cache);
    page_size = static_cast<int32_t>(cache.shape[1]);
    slots = Rows<const int32_t>(list);
    width = list.shape[1];
  }

  __device__ RecordParts record(int64_t token, int64_t entry) const {
    const int32_t slot = entry < width ? slots[token][entry] : -1;
    if (slot < 0) return {nullptr, nullptr, nullptr, format, is_v4};
    const uint8_t* page = pages[slot / page_size];
    const int64_t row = slot % page_size;
    const uint8_t* codes = page + row * (is_v4 ? 576 : 656);
    return {codes, is_v4 ? page + int64_t{576} * page_size + 8 * row : codes + 512,
            reinterpret_cast<const Bf16*>(codes + (is_v4 ? 448 : 528)), format, is_v4};
  }

  Format format = Format::e4m3;
  bool is_v4 = false;
  Rows<const uint8_t> pages;
  int32_t page_size = 1;
  Rows<const int32_t> slots;
  int64_t width = 0;
};

}  // namespace attndiff::sparse
