// How one row of the faulty kernel finds its keys and scores them.
#pragma once

#include "kernels/builtin/kv_reader.hpp"
#include "kernels/builtin/score_modifier.hpp"
#include "kernels/faults/fault.hpp"
#include "runtime/hip.hpp"

namespace attndiff::faults {

inline constexpr int kTileKeys = 64;
inline constexpr int kTileQueries = 16;

template <typename T>
__device__ float rounded_to(float value) {
  return to_float(from_float<T>(value));
}

struct FaultyCall {
  __device__ bool has(Fault fault) const { return flaw.fault == fault; }

  __device__ bool narrows_bf16() const {
    return has(Fault::bf16_in_fp16) && args.format == Format::bf16;
  }

  /// A split's maximum, its sum of weights, and then its weighted sum of values.
  __device__ float* record(int64_t row, int64_t split) const {
    return records + (row * splits + split) * (args.v_head_dim + 2);
  }

  AttentionArgs args;
  Flaw flaw;
  int64_t splits;
  float* records;
  int64_t k_bytes, v_bytes;
  int64_t key_slots;  // that a sequence can address
};

/// Rows are numbered as [sequence, head, token], up to the longest q_len.
struct RowPlace {
  __device__ RowPlace(const AttentionArgs& args, int64_t row)
      : token(row % args.q_layout.longest),
        head(row / args.q_layout.longest % (args.kv_heads * args.group)),
        sequence(row / args.q_layout.longest / (args.kv_heads * args.group)),
        queries(args.q_layout.of(sequence)) {}

  __device__ bool exists() const { return token < queries.length; }
  __device__ int64_t offset_in(const HeadTensor& tensor) const {
    return tensor.offset(queries.outer, head, queries.first_slot + token);
  }

  int64_t token, head, sequence;
  Tokens queries;
};

class FaultyRow {
 public:
  __device__ FaultyRow(const FaultyCall& call, const RowPlace& place)
      : call_(call),
        args_(call.args),
        place_(place),
        keys_(args_.kv_layout.of(place.sequence)),
        kv_head_(call.has(Fault::gqa_modulo) ? place.head % args_.kv_heads
                                             : place.head / args_.group),
        modifier_(args_, place.sequence, place.head, place.token, place.queries.length,
                  keys_.length) {}

  /// The tiles of keys that any row in this row's tile of queries sees.
  __device__ KeyRange tiles() const {
    const int64_t q_len = place_.queries.length;
    const int64_t first = place_.token / kTileQueries * kTileQueries;
    const int64_t last = (first + kTileQueries < q_len ? first + kTileQueries : q_len) - 1;
    const int64_t bound = call_.has(Fault::causal_loop_bound) ? first : last;
    const KeyRange keys =
        args_.mask.keys_seen(args_.mask.position(first, q_len, keys_.length),
                             args_.mask.position(bound, q_len, keys_.length), keys_.length);
    if (keys.size() == 0) return {0, 0};
    return {keys.begin / kTileKeys, ceil_div(keys.end, kTileKeys)};
  }

  __device__ float score(int64_t key) const {
    const KeyRange seen = modifier_.seen();
    const bool is_padding = key >= keys_.length;
    if (is_padding && call_.has(Fault::unmasked_tail) && seen.end == keys_.length) return 0;
    if (is_lost(key)) return -INFINITY;
    const float value = key >= seen.begin && key < seen.end ? modifier_(dot(key), key) : -INFINITY;
    if (value != -INFINITY) return call_.has(Fault::silent_fp16) ? rounded_to<Fp16>(value) : value;
    if (call_.has(Fault::cap_after_mask) && args_.softcap != 0) return -args_.softcap;
    return call_.has(Fault::finite_mask_constant) && !is_padding ? -1e30F : -INFINITY;
  }

  __device__ bool is_chosen(int64_t key) const { return key == call_.flaw.value % keys_.length; }

  /// The value to add for a key with that score. Its data is null if there is none.
  __device__ KvRow value(int64_t key, float score) const {
    const bool is_read = key < keys_.length ? score != -INFINITY
                                            : call_.has(Fault::read_past_length) &&
                                                  keys_.first_slot + key < call_.key_slots;
    return is_read ? find(args_.v, key, true) : KvRow{};
  }

 private:
  __device__ bool is_lost(int64_t key) const {
    if (call_.has(Fault::key_skipped)) return is_chosen(key);
    if (!call_.has(Fault::page_lost)) return false;
    const int64_t size = args_.page_table.data != nullptr ? args_.page_size : 16;
    return key / size == call_.flaw.value % ceil_div(keys_.length, size);
  }

  __device__ float dot(int64_t key) const {
    const KvRow k = find(args_.k, key, false);
    const int64_t q = place_.offset_in(args_.q);
    const bool rounds = call_.has(Fault::silent_fp16) || call_.narrows_bf16();
    float sum = 0;
    ATTNDIFF_KEEP_LOOP
    for (int c = 0; c < args_.head_dim && k.data != nullptr; ++c) {
      const float a = load_element(args_.format, args_.q.data, q + c * args_.q.channel_stride);
      const float b = k.at(c);
      sum += rounds ? rounded_to<Fp16>(a) * rounded_to<Fp16>(b) : a * b;
    }
    return sum;
  }

  __device__ KvRow find(const KvTensor& tensor, int64_t key, bool is_v) const {
    if (call_.has(is_v ? Fault::stale_v_tile : Fault::stale_k_tile) && key >= kTileKeys) {
      const int64_t later_tiles = ceil_div(keys_.length, kTileKeys) - 1;
      if (key / kTileKeys == 1 + call_.flaw.value % later_tiles) key -= kTileKeys;
    }
    KvRow row = KvReader{args_, tensor, place_.sequence, kv_head_, keys_}.find(key);
    row.data = misaddressed(static_cast<uint8_t*>(tensor.data), row.data, is_v);
    return row;
  }

  /// Two of these lead to before the tensor. They strike only V, and so mostly land in K.
  __device__ uint8_t* misaddressed(uint8_t* base, uint8_t* row, bool is_v) const {
    const int64_t offset = row - base;
    const int64_t range = int64_t{1} << (call_.flaw.value & 63);
    const int64_t element = bytes_of(args_.kv_format);
    if (call_.has(Fault::u32_offset_wrap)) return base + offset % (range * element);
    if (call_.has(Fault::pool_size_wrap))
      return offset < (is_v ? call_.v_bytes : call_.k_bytes) % range ? row : nullptr;
    if (is_v && call_.has(Fault::i32_offset_overflow)) {
      const int64_t half = range / 2 * element;
      return base + ((offset + half) % (2 * half) - half);
    }
    if (is_v && call_.has(Fault::lost_address_carry)) {
      const int64_t low = static_cast<int64_t>(reinterpret_cast<uintptr_t>(base)) & (range - 1);
      return base + (((low + offset) & (range - 1)) - low);
    }
    return row;
  }

  const FaultyCall& call_;
  const AttentionArgs& args_;
  RowPlace place_;
  Tokens keys_;
  int64_t kv_head_;
  ScoreModifier modifier_;
};

}  // namespace attndiff::faults
