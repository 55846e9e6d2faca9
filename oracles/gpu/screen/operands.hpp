// Generates a batch's Q, K and V in fp32, and packs them for the matrix instructions.
#pragma once

#include "oracles/gpu/finish_rows.hpp"
#include "oracles/gpu/operands.hpp"
#include "oracles/gpu/screen/batch.hpp"

namespace attndiff::screen {

/// One index for each of kLanesOnRow lanes: on `longest` keys of each head, on as many values, and
/// then on each row of each task's tile. A row that does not exist is zero. The rows that
/// are quantised have a kernel of their own, since one for all would spill registers on RDNA.
template <bool IsQuantised>
struct GenerateRows {
  ScreenBatch batch;
  int64_t longest;

  struct Job {
    Token token{};
    FloatRows rows{};  // with no channels if there is nothing to write
    int64_t number = 0;
    bool exists = false;
  };

  __device__ Job job_of(int64_t index) const {
    const ProblemView& problem = batch.problem;
    const int64_t in_queries = index - 2 * std::ssize(batch.heads) * longest;
    if (in_queries >= 0) {
      const RowTile& tile = batch.tasks[in_queries / kRowsInTile].tile;
      const RowId row = tile.row(problem.group(), in_queries % kRowsInTile);
      return {{Role::q, row.sequence, row.head, row.query, problem.sequences[row.sequence]},
              batch.queries,
              in_queries,
              in_queries % kRowsInTile < tile.count};
    }
    const int64_t run = index / longest;
    const HeadKeys& head = batch.heads[run / 2];
    const int64_t in_head = index - run * longest;
    if (in_head >= head.keys.count()) return {};
    const SequenceLengths lengths = problem.sequences[head.sequence];
    const int64_t key = head.keys.first + in_head;
    return {{run % 2 == 0 ? Role::k : Role::v, head.sequence, head.kv_head, key, lengths},
            run % 2 == 0 ? batch.keys : batch.values,
            head.keys_before + in_head,
            key < lengths.kv};
  }

  __device__ void operator()(int64_t index) const {
    const InputSpec& spec = batch.problem.inputs;
    Job job = job_of(index / kLanesOnRow);
    const Format format = format_of(spec, job.token.role);
    if (is_quantised(format) != IsQuantised) job = {};
    const auto lane = static_cast<int>(index % kLanesOnRow);
    float* const values = job.rows.values + job.number * job.rows.channels;
    RowSize size{};
    const auto store = [&](int c, float value) {
      values[c] = value;
      size.squared_norm += value * value;
      size.largest = fmaxf(size.largest, fabsf(value));
    };
    if (!job.exists) {
      for (int c = lane; c < job.rows.channels; c += kLanesOnRow) store(c, 0);
    } else if constexpr (IsQuantised) {
      for_each_stored_block(spec, job.token, lane, kLanesOnRow,
                            [&](int32_t block, int32_t count, const uint8_t* stored, float scale) {
                              ATTNDIFF_KEEP_LOOP
                              for (int32_t i = 0; i < count; ++i)
                                store(block * kBlockChannels + i,
                                      scale * decode_channel(format, stored, i));
                            });
    } else {
      read_rounded(spec, job.token, lane, kLanesOnRow, store);
    }
    for (int bit = 1; bit < kLanesOnRow; bit *= 2) {
      size.squared_norm += __shfl_xor(size.squared_norm, bit, kLanesOnRow);
      size.largest = fmaxf(size.largest, __shfl_xor(size.largest, bit, kLanesOnRow));
    }
    if (lane == 0 && job.rows.channels > 0) job.rows.sizes[job.number] = size;
  }
};

/// The power of two that is 1 in an operand whose largest value is `largest`.
__device__ inline float unit_for(float largest) {
  constexpr uint32_t kExponentBits = 0x7F800000;
  return float_of(bits_of(fmaxf(largest, 0x1p-60F)) & kExponentBits) / (1 << kFullOctave);
}

/// The first 11 bits, which fp16 holds exactly.
__device__ __forceinline__ float high_part(float value) {
  return float_of(bits_of(value) & 0xFFFFE000);
}

/// Which 64 rows and 64 channels go into a slab, and how.
struct SlabSource {
  FloatRows rows;
  int64_t first_row;
  int32_t first_channel;
  bool is_low;

  /// Every lane of the slab makes this call.
  __device__ float common_unit(int lane) const {
    constexpr int kHalf = kStepKeys / 2;
    const RowSize* sizes = rows.sizes + first_row + lane % kHalf;
    float largest = fmaxf(sizes[0].largest, sizes[kHalf].largest);
    for (int bit = 1; bit < kHalf; bit *= 2)
      largest = fmaxf(largest, __shfl_xor(largest, bit, kHalf));
    return unit_for(largest);
  }

  /// Writes one lane's share. `place_of(index)` gives a block's row and channel as `outer` and
  /// `inner`, and `gain_of(row)` what to multiply that row by.
  template <typename PlaceOf, typename GainOf>
  __device__ __forceinline__ void pack(Blocks& blocks, int lane, PlaceOf place_of,
                                       GainOf gain_of) const {
    constexpr int kPairsInFragment = fp16::kInFragment / 2;
    constexpr int kPairsOnLane = fp16::kBlockValues / 2 / kLanesInLoop;
    ATTNDIFF_KEEP_LOOP
    for (int b = 0; b < kStepBlocks * kSlabBlocks; ++b) {
      const auto value_at = [&](int index) {
        const fp16::Place place = place_of(index);
        const int row = b / kSlabBlocks * fp16::kSide + place.outer;
        const int c = first_channel + b % kSlabBlocks * fp16::kSide + place.inner;
        if (c >= rows.channels) return 0.0F;
        const float value = rows.values[(first_row + row) * rows.channels + c] * gain_of(row);
        return is_low ? value - high_part(value) : high_part(value);
      };
      fp16::Fragment* fragments = blocks.at[b / kSlabBlocks][b % kSlabBlocks].fragments;
      ATTNDIFF_UNROLL
      for (int i = 0; i < kPairsOnLane; ++i) {
        const int pair = lane * kPairsOnLane + i;
        fragments[pair / kPairsInFragment].pairs[pair % kPairsInFragment] =
            fp16::pair_of(value_at(2 * pair), value_at(2 * pair + 1));
      }
    }
  }
};

static_assert(kLanesInLoop == kStepKeys && kLanesInLoop == kRowsInTile);

/// One index for each key of each slab.
struct PackKeys {
  ScreenBatch batch;

  __device__ void operator()(int64_t index) const {
    const SlabCounts& counts = batch.counts;
    const auto lane = static_cast<int>(index % kStepKeys);
    HalfSlab& slab = batch.slabs[index / kStepKeys];
    const int64_t first_key = index / kStepKeys / counts.slabs_in_step() * kStepKeys;
    const auto in_step = static_cast<int>(index / kStepKeys % counts.slabs_in_step());
    const int in_values = in_step - counts.key_slabs();
    const int value_slab = in_values / counts.slabs_of_group() * counts.slabs_in_group +
                           in_values % counts.slabs_in_group;
    const SlabSource values{batch.values, first_key, value_slab * kChannelsInSlab,
                            in_values % counts.slabs_of_group() >= counts.slabs_in_group};
    const float value_unit = values.common_unit(lane);
    if (in_values >= 0) {
      const auto place_of = [](int i) {
        const fp16::Place place = fp16::right_place(i);
        return fp16::Place{place.inner, place.outer};
      };
      return values.pack(slab.blocks, lane, place_of,
                         [gain = 1 / value_unit](int) { return gain; });
    }
    const int term = in_step / counts.key_slabs_in_term;
    const SlabSource keys{batch.keys, first_key,
                          in_step % counts.key_slabs_in_term * kChannelsInSlab,
                          counts.has_low_keys && term == (counts.has_low_query ? 1 : 0)};
    const float key_unit = keys.common_unit(lane);
    keys.pack(
        slab.blocks, lane, [](int i) { return fp16::right_place(i); },
        [gain = 1 / key_unit](int) { return gain; });
    KeyNorms& norms = slab.norms[lane / fp16::kColumns];
    norms.of_key[lane % fp16::kColumns] = sqrtf(batch.keys.sizes[first_key + lane].squared_norm);
    norms.squared_of_value[lane % fp16::kColumns] =
        batch.values.sizes[first_key + lane].squared_norm;
    if (lane != 0) return;
    slab.key_unit = key_unit;
    slab.value_unit = value_unit;
  }
};

/// One index for each row of each task's tile, for each slab of K.
struct PackQueries {
  ScreenBatch batch;

  __device__ void operator()(int64_t index) const {
    const ProblemView& problem = batch.problem;
    const SlabCounts& counts = batch.counts;
    const auto lane = static_cast<int>(index % kRowsInTile);
    const int64_t task = index / kRowsInTile / counts.key_slabs();
    const auto slab = static_cast<int>(index / kRowsInTile % counts.key_slabs());
    const SlabSource queries{batch.queries, task * kRowsInTile,
                             slab % counts.key_slabs_in_term * kChannelsInSlab,
                             counts.has_low_query && slab < counts.key_slabs_in_term};
    const RowSize* sizes = batch.queries.sizes + queries.first_row;
    queries.pack(
        batch.query_blocks[index / kRowsInTile], lane, [](int i) { return fp16::left_place(i); },
        [&](int row) { return 1 / unit_for(sizes[row].largest); });
    if (slab != 0) return;

    const RowTile& tile = batch.tasks[task].tile;
    RowTerms terms{};
    if (lane < tile.count) {
      const RowId row = tile.row(problem.group(), lane);
      const KeyRange seen = problem.keys_of(row);
      const int64_t first = batch.heads[batch.tasks[task].head].keys.first;
      const int64_t own = own_key(problem.mask, problem.sequences[row.sequence], row.query);
      const double factor = problem.scale * unit_for(sizes[lane].largest);
      terms = {static_cast<int32_t>(seen.first - first), static_cast<int32_t>(seen.end - first),
               static_cast<int32_t>(own - first),
               static_cast<float>(problem.slope_of(row.head) * std::numbers::log2e),
               static_cast<float>(factor * std::numbers::log2e)};
    }
    batch.row_terms[queries.first_row + lane] = terms;
  }
};

/// Fills in the sums that need no weights. One index for each of kLanesOnRow lanes on each row of
/// each task's tile.
struct SumUnweighted {
  ScreenBatch batch;

  __device__ void operator()(int64_t index) const {
    const int64_t number = index / kLanesOnRow;
    const auto lane = static_cast<int>(index % kLanesOnRow);
    const TileTask& task = batch.tasks[number / kRowsInTile];
    const HeadKeys head = batch.heads[task.head];
    const RowTerms terms = batch.row_terms[number];
    const KeyRange keys{head.keys.first + terms.first_key, head.keys.first + terms.end_key};
    double squares = 0;
    for (int c = lane; c < batch.values.channels; c += kLanesOnRow) {
      const double sum = sum_over_keys(batch, head, keys, c);
      squares += sum * sum;
    }
    for (int bit = 1; bit < kLanesOnRow; bit *= 2) squares += __shfl_xor(squares, bit, kLanesOnRow);
    if (lane != 0 || number % kRowsInTile >= task.tile.count) return;
    ScreenSums& sums = batch.sums[task.tile.rows_before + number % kRowsInTile];
    sums.query_norm = sqrtf(batch.queries.sizes[number].squared_norm);
    sums.query_max = batch.queries.sizes[number].largest;
    const double squared_values = sum_over_keys(batch, head, keys, batch.values.channels);
    sums.value_norm = static_cast<float>(sqrt(fabs(squared_values)));
    sums.value_sum_norm = static_cast<float>(sqrt(squares));
  }
};

}  // namespace attndiff::screen
