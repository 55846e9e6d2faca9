// The operator "indexer". A block takes one query over one part of its rows, and a lane one row.
#pragma once

#include "kernels/sparse/launch.hpp"
#include "numeric/byte_formats.hpp"
#include "runtime/float4.hpp"

namespace attndiff::sparse {

/// A lane holds the dot products of this many heads, in fours.
inline constexpr int kIndexQuads = 8;
inline constexpr int kIndexHeadsAtOnce = 4 * kIndexQuads;
inline constexpr int kMostQueryValues = 64 * 128;

struct IndexKey {
  const uint8_t* codes;
  float scale;
};

/// Contiguous rows, or pages if there is a page table.
struct IndexKeys {
  __device__ IndexKey at(int64_t token, int32_t row, int dim) const {
    if (page_size == 0) {
      const int64_t slot = int64_t{*starts[token]} + row;
      return {codes[slot], *scales[slot]};
    }
    const uint8_t* page = codes[page_table[*sequences[token]][row / page_size]];
    const int64_t slot = row % page_size;
    return {page + slot * dim,
            reinterpret_cast<const float*>(page + int64_t{page_size} * dim)[slot]};
  }

  Rows<const uint8_t> codes;
  Rows<const float> scales;
  Rows<const int32_t> starts;
  Rows<const int32_t> page_table;
  Rows<const int32_t> sequences;
  int32_t page_size = 0;
};

struct IndexerArgs {
  Format format = Format::e4m3;
  int64_t tokens;
  int heads;
  int dim;
  int64_t splits;
  Rows<const uint8_t> q;
  Rows<const float> weights;
  Rows<const int32_t> lengths;
  IndexKeys keys;
  Rows<float> logits;
};

/// `query` is [group of heads][channel][quad], and `values` decodes a byte.
__device__ inline float index_logit(const IndexerArgs& args, const Float4* query,
                                    const float* weights, const float* values, IndexKey key) {
  float logit = 0;
  for (int first = 0; first < args.heads; first += kIndexHeadsAtOnce) {
    Float4 dots[kIndexQuads] = {};
    for (int c = 0; c < args.dim; ++c, query += kIndexQuads) {
      const float value = values[key.codes[c]];
      ATTNDIFF_UNROLL
      for (int i = 0; i < kIndexQuads; ++i) dots[i] = multiply_add(query[i], value, dots[i]);
    }
    ATTNDIFF_UNROLL
    for (int i = 0; i < kIndexHeadsAtOnce; ++i) {
      const float dot = dots[i / 4][i % 4];
      if (first + i < args.heads) logit += weights[first + i] * (dot < 0 ? 0 : dot);
    }
  }
  return logit * key.scale;
}

static __global__ void __launch_bounds__(kLanes) index_rows(const IndexerArgs args) {
  __shared__ Float4 query[kMostQueryValues / 4];
  __shared__ float values[256];
  const auto lane = static_cast<int>(threadIdx.x);
  for (int code = lane; code < 256; code += kLanes)
    values[code] = decode_byte(args.format, static_cast<uint8_t>(code));

  const int quads = ceil_div(args.heads, kIndexHeadsAtOnce) * args.dim * kIndexQuads;
  for (int64_t task = blockIdx.x; task < args.tokens * args.splits; task += gridDim.x) {
    const int64_t token = task / args.splits;
    __syncthreads();
    for (int i = lane; i < quads; i += kLanes) {
      const int channel = i / kIndexQuads % args.dim;
      const int first = i / kIndexQuads / args.dim * kIndexHeadsAtOnce + i % kIndexQuads * 4;
      const auto value = [&](int head) {
        return head < args.heads ? values[args.q[token][head * args.dim + channel]] : 0.0F;
      };
      query[i] = Float4{value(first), value(first + 1), value(first + 2), value(first + 3)};
    }
    __syncthreads();
    const int64_t length = *args.lengths[token];
    const int64_t split = task % args.splits;
    const int64_t end = length * (split + 1) / args.splits;
    for (int64_t row = length * split / args.splits + lane; row < end; row += kLanes) {
      const IndexKey key = args.keys.at(token, static_cast<int32_t>(row), args.dim);
      args.logits[token][row] = index_logit(args, query, args.weights[token], values, key);
    }
  }
}

class Indexer {
 public:
  explicit Indexer(const attndiff_call& call) {
    args_.format = fp8_format(call, "index_fnuz");
    const attndiff_tensor& q =
        tensor_of(call, "q", static_cast<int32_t>(args_.format), {kAnySize, kAnySize, kAnySize});
    const int64_t tokens = args_.tokens = q.shape[0];
    if (ceil_div(q.shape[1], kIndexHeadsAtOnce) * kIndexHeadsAtOnce * q.shape[2] >
        kMostQueryValues) {
      throw StatusError(ATTNDIFF_UNSUPPORTED, "the indexer takes up to 64 heads of 128 channels");
    }
    args_.heads = static_cast<int>(q.shape[1]);
    args_.dim = static_cast<int>(q.shape[2]);
    args_.q = Rows<const uint8_t>(q);
    args_.weights =
        Rows<const float>(tensor_of(call, "weights", ATTNDIFF_FP32, {tokens, q.shape[1]}));
    args_.lengths = per_token(call, "row_lens");
    const attndiff_tensor& logits = tensor_of(call, "logits", ATTNDIFF_FP32, {tokens, kAnySize});
    args_.logits = Rows<float>(logits);
    width_ = logits.shape[1];
    args_.splits = split_count(call, tokens, width_, int64_t{2} * kLanes);
    read_keys(call);
  }

  StagePlan plan() const {
    const double per_row = 0.07e-9 * args_.dim * std::max(args_.heads, kIndexHeadsAtOnce);
    const double per_token = per_row * static_cast<double>(width_ + 20 * args_.splits);
    return {args_.splits, 0, per_token * static_cast<double>(args_.tokens)};
  }

  void run(void* /*workspace*/, hipStream_t stream) const {
    hipLaunchKernelGGL(index_rows, grid_for(args_.tokens * args_.splits), kLanes, 0, stream, args_);
    check_hip(hipGetLastError(), "launching the indexer");
  }

 private:
  Rows<const int32_t> per_token(const attndiff_call& call, const char* name) const {
    return Rows<const int32_t>(tensor_of(call, name, ATTNDIFF_INT32, {args_.tokens}));
  }

  void read_keys(const attndiff_call& call) {
    IndexKeys& keys = args_.keys;
    if (attndiff_find_tensor(&call, "k_cache") == nullptr) {
      const attndiff_tensor& k =
          tensor_of(call, "k", static_cast<int32_t>(args_.format), {kAnySize, args_.dim});
      keys.codes = Rows<const uint8_t>(k);
      keys.scales = Rows<const float>(tensor_of(call, "k_scale", ATTNDIFF_FP32, {k.shape[0]}));
      keys.starts = per_token(call, "row_starts");
      return;
    }
    const attndiff_tensor& cache =
        tensor_of(call, "k_cache", ATTNDIFF_BYTES, {kAnySize, kAnySize, args_.dim + 4});
    refuse_unless(cache.shape[1] > 0 && args_.dim % 4 == 0 && cache.strides[0] % 4 == 0,
                  "the scales in k_cache must be aligned");
    keys.codes = Rows<const uint8_t>(cache);
    keys.page_size = static_cast<int32_t>(cache.shape[1]);
    keys.page_table =
        Rows<const int32_t>(tensor_of(call, "page_table", ATTNDIFF_INT32, {kAnySize, kAnySize}));
    keys.sequences = per_token(call, "q_sequences");
  }

  IndexerArgs args_{};
  int64_t width_ = 0;
};

}  // namespace attndiff::sparse
