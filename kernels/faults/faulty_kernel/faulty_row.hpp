// How one row of the faulty kernel finds its keys and scores them.
#pragma once

#include "kernels/builtin/kv_reader.hpp"
#include "kernels/builtin/score_modifier.hpp"
#include "kernels/faults/faulty_kernel/steps.hpp"
#include "kernels/faults/table.hpp"
#include "runtime/hip.hpp"

namespace attndiff::faults {

struct FaultyCall {
  template <typename Step>
  __device__ Step altered(Step step) const {
    return FaultTable::altered(fault, step);
  }

  /// A split's maximum, its sum of weights, and then its weighted sum of values.
  __device__ float* record(int64_t row, int64_t split) const {
    return records + (row * splits + split) * (args.v_head_dim + 2);
  }

  AttentionArgs args;
  int fault;
  int64_t parameter;
  int64_t splits;
  float* records;
  int64_t k_bytes, v_bytes;
  int64_t key_slots;  // that a sequence can address
};

class FaultyRow {
 public:
  __device__ FaultyRow(const FaultyCall& call, const Row& row)
      : call_(call),
        args_(call.args),
        row_(row),
        kv_head_(call.altered(step::KvHead{row, row.head / args_.group}).value),
        modifier_(args_, row.sequence, row.head, row.token, row.queries.length, row.keys.length) {}

  /// The tiles of keys that any row in this row's tile of queries sees.
  __device__ KeyRange tiles() const {
    const int64_t q_len = row_.queries.length;
    const int64_t kv_len = row_.keys.length;
    const int64_t first = row_.token / kTileQueries * kTileQueries;
    const int64_t last = (first + kTileQueries < q_len ? first + kTileQueries : q_len) - 1;
    const step::QueryTile tile = call_.altered(step::QueryTile{first, last});
    const KeyRange keys =
        args_.mask.keys_seen(args_.mask.position(tile.first, q_len, kv_len),
                             args_.mask.position(tile.last, q_len, kv_len), kv_len);
    if (keys.size() == 0) return {0, 0};
    return {keys.begin / kTileKeys, ceil_div(keys.end, kTileKeys)};
  }

  __device__ float score(int64_t key) const {
    const KeyRange seen = modifier_.seen();
    const float value = key >= seen.begin && key < seen.end ? modifier_(dot(key), key) : -INFINITY;
    return call_.altered(step::Score{row_, key, seen, value}).value;
  }

  /// The value to add for a key with that score. Its data is null if there is none.
  __device__ KvRow value(int64_t key, float score) const {
    const bool counts = key < row_.keys.length && score != -INFINITY;
    const bool is_read = call_.altered(step::ValueRead{row_, key, call_.key_slots, counts}).is_read;
    return is_read ? find(args_.v, key, true) : KvRow{};
  }

 private:
  __device__ float dot(int64_t key) const {
    const KvRow k = find(args_.k, key, false);
    const int64_t q = row_.offset_in(args_.q);
    float sum = 0;
    ATTNDIFF_KEEP_LOOP
    for (int c = 0; c < args_.head_dim && k.data != nullptr; ++c) {
      const float of_q = load_element(args_.format, args_.q.data, q + c * args_.q.channel_stride);
      const step::Product product = call_.altered(step::Product{row_, of_q, k.at(c)});
      sum += product.q * product.k;
    }
    return sum;
  }

  __device__ KvRow find(const KvTensor& tensor, int64_t key, bool is_v) const {
    const KvReader reader{args_, tensor, row_.sequence, kv_head_, row_.keys};
    KvRow found = reader.find(call_.altered(step::Lookup{row_, is_v, key}).key);
    const step::Address address{row_, is_v, static_cast<uint8_t*>(tensor.data),
                                is_v ? call_.v_bytes : call_.k_bytes, found.data};
    found.data = call_.altered(address).value;
    return found;
  }

  const FaultyCall& call_;
  const AttentionArgs& args_;
  const Row& row_;
  int64_t kv_head_;
  ScoreModifier modifier_;
};

}  // namespace attndiff::faults
