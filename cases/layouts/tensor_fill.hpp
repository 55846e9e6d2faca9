// How a row of Q, K, V or the mask gets into memory, on the host or on a device.
#pragma once

#include <cmath>

#include "cases/inputs/generate.hpp"
#include "cases/inputs/quantised_cache.hpp"
#include "cases/inputs/rope.hpp"
#include "cases/inputs/stored_row.hpp"
#include "cases/inputs/tensor_mask.hpp"
#include "cases/layouts/alteration.hpp"
#include "cases/layouts/tensor_layout.hpp"
#include "cases/layouts/token_run.hpp"

namespace attndiff {

/// A tensor in a device's memory.
struct RowAddresses {
  uint8_t* buffer = nullptr;
  TensorLayout layout{};

  ATTNDIFF_HOST_DEVICE uint8_t* row(int64_t outer, int64_t head, int64_t slot) const {
    return buffer + layout.offset(outer, head, slot) * bytes_of(layout.format);
  }
};

/// Fill Q, K or V. Every pointer is the device's, and so must those in `spec` be.
struct FillJob {
  InputSpec spec;
  Role role = Role::q;
  /// The rows are for an operator to rotate and append, so they are given as it must get them.
  bool for_step = false;
  RopeTables rope_tables{};
  Alteration alteration{};
  /// The row whose last channel is NaN; none while its position is negative.
  Token nan{Role::q, 0, 0, -1, {}};
  int64_t heads = 0;
  RowAddresses rows{};
  RowAddresses block_scales{};  // null unless each row has scales of its own
  const TokenRun* runs = nullptr;
  int64_t run_count = 0;

  /// Whether each row is one stretch of the generator's values, rounded to the dtype.
  ATTNDIFF_HOST_DEVICE constexpr bool is_plain() const {
    return !is_quantised(rows.layout.format) && !for_step && !rows.layout.is_tiled();
  }
};

ATTNDIFF_HOST_DEVICE constexpr Token token_of(const FillJob& job, const TokenRun& run, int64_t head,
                                              int64_t index) {
  const int64_t position = run.position + index;
  return {job.role, job.alteration.source(run.sequence, position), head, position, run.lengths};
}

/// One channel of a step's Q, K or V, before it is rounded to the dtype.
template <typename ValueAt>
ATTNDIFF_HOST_DEVICE float step_value(const InputSpec& spec, RopeTables tables, const Token& token,
                                      int32_t channel, ValueAt value_at) {
  const bool is_query = token.role == Role::q;
  const float scale = !is_query && is_scaled_byte(spec.kv_format) ? cache_scale(spec, token, 0) : 0;
  const auto wanted = [&](int32_t c) {
    const float value = rounded_to(spec.dtype, value_at(c));
    return scale > 0 ? clear_of_ties(spec, scale, value) : value;
  };
  if (token.role == Role::v) return wanted(channel);
  const int64_t position =
      is_query ? own_key(spec.mask, token.lengths, token.position) : token.position;
  return unrotated(spec.rope, tables, position, channel, wanted);
}

/// Writes this lane's blocks of a quantised row. `scales` may be null. This and the next are not
/// inlined, which would keep the usual rows' loops from being vectorised.
[[gnu::noinline]] ATTNDIFF_HOST_DEVICE inline void store_quantised_row(
    const FillJob& job, const Token& token, uint8_t* row, uint8_t* scales, int32_t lane,
    int32_t lanes) {
  const TensorLayout& layout = job.rows.layout;
  const Format format = layout.format;
  for_each_stored_block(
      job.spec, token, lane, lanes,
      [&](int32_t block, int32_t count, const uint8_t* stored, float scale) {
        const int64_t first = elements_in_row(format, kBlockChannels) * bytes_of(format) * block;
        for (int64_t i = 0; i < elements_in_row(format, count) * bytes_of(format); ++i)
          row[layout.channel_offset(first + i)] = stored[i];
        if (scales == nullptr) return;
        if (!is_fp4(format)) {
          reinterpret_cast<float*>(scales)[block * job.block_scales.layout.strides[3]] = scale;
          return;
        }
        const int32_t in_block = kBlockChannels / fp4_block_channels(format);
        for (int32_t i = 0; i < in_block; ++i)
          scales[block * in_block + i] = stored[kFp4CodeBytes + i];
      });
}

/// Of a row that is for a step, or is cut into tiles.
template <typename T>
[[gnu::noinline]] ATTNDIFF_HOST_DEVICE void store_rare_row(const FillJob& job, const Token& token,
                                                           T* elements, int32_t lane,
                                                           int32_t lanes) {
  generate_row(job.spec, token, [&](auto value_at) {
    for (int32_t c = lane; c < channels_of(job.spec, job.role); c += lanes) {
      elements[job.rows.layout.channel_offset(c)] = from_float<T>(
          job.for_step ? step_value(job.spec, job.rope_tables, token, c, value_at) : value_at(c));
    }
  });
}

/// Writes this lane's share of one row, whose values are first rounded to T. `kIsPlain` is the
/// job's.
template <typename T, bool kIsPlain>
ATTNDIFF_HOST_DEVICE void fill_row(const FillJob& job, const TokenRun& run, int64_t head,
                                   int64_t index, int32_t lane, int32_t lanes) {
  const int64_t slot = run.slot + index;
  const Token token = token_of(job, run, head, index);
  const TensorLayout& layout = job.rows.layout;
  const bool quantises = !kIsPlain && is_quantised(layout.format);
  uint8_t* row = job.rows.row(run.outer, head, slot);
  T* elements = reinterpret_cast<T*>(row);
  const int32_t channels = channels_of(job.spec, job.role);
  const auto put_nan = [&](int32_t c) {
    if (quantises) {
      row[layout.channel_offset(c)] = encode_byte(layout.format, float_of(0x7FC00000U));
    } else {
      elements[layout.channel_offset(c)] = from_float<T>(float_of(0x7FC00000U));
    }
  };
  if (token.sequence >= kFillerSequence && job.alteration.filler == Alteration::Filler::nan) {
    for (int32_t c = lane; c < channels; c += lanes) put_nan(c);
    return;
  }
  if constexpr (kIsPlain) {
    generate_row(job.spec, token, [&](auto value_at) {
      for (int32_t c = lane; c < channels; c += lanes) elements[c] = from_float<T>(value_at(c));
    });
  } else if (quantises) {
    const RowAddresses& scales = job.block_scales;
    store_quantised_row(job, token, row,
                        scales.buffer == nullptr ? nullptr : scales.row(run.outer, head, slot),
                        lane, lanes);
  } else {
    store_rare_row(job, token, elements, lane, lanes);
  }
  const bool holds_nan = token.position == job.nan.position && token.role == job.nan.role &&
                         token.sequence == job.nan.sequence && head == job.nan.head;
  // The lane that wrote the last channel.
  if (holds_nan && (channels - 1) / (quantises ? kBlockChannels : 1) % lanes == lane)
    put_nan(channels - 1);
}

/// A whole row, on the host.
template <typename T>
void fill_row(const FillJob& job, const TokenRun& run, int64_t head, int64_t index) {
  if (job.is_plain()) return fill_row<T, true>(job, run, head, index, 0, 1);
  fill_row<T, false>(job, run, head, index, 0, 1);
}

/// Fill a mask tensor whose rows follow each other, `row_stride` elements apart.
struct MaskJob {
  InputSpec spec;
  Format format;
  void* data;
  int64_t sequences;
  int64_t heads;
  int64_t queries;
  int64_t row_stride;
  int64_t head_stride = queries * row_stride;
  int64_t sequence_stride = heads * head_stride;

  ATTNDIFF_HOST_DEVICE constexpr int64_t rows() const { return sequences * heads * queries; }
};

ATTNDIFF_HOST_DEVICE inline void fill_mask_row(const MaskJob& job, int64_t row, int64_t lane,
                                               int64_t lanes) {
  const int64_t sequence = row / job.queries / job.heads;
  const int64_t head = row / job.queries % job.heads;
  const int64_t query = row % job.queries;
  const MaskRow mask(job.spec, sequence, head, query);
  const int64_t first =
      sequence * job.sequence_stride + head * job.head_stride + query * job.row_stride;
  for (int64_t key = lane; key < job.row_stride; key += lanes) {
    const int64_t at = first + key;
    if (job.format == Format::boolean) {
      static_cast<uint8_t*>(job.data)[at] = mask.hides(key) ? 0 : 1;
      continue;
    }
    const float given = mask.bias(key);
    const float bias = job.spec.probe.levels_scores && !std::isinf(given) ? 0 : given;
    if (job.format == Format::fp32) static_cast<float*>(job.data)[at] = bias;
    if (job.format == Format::fp16) static_cast<Fp16*>(job.data)[at] = from_float<Fp16>(bias);
    if (job.format == Format::bf16) static_cast<Bf16*>(job.data)[at] = from_float<Bf16>(bias);
  }
}

}  // namespace attndiff
