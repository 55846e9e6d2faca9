// From the C interface's named scalars and tensors to AttentionArgs.
#pragma once

#include <algorithm>
#include <string>

#include "attndiff/plugin.h"
#include "kernels/builtin/attention_args.hpp"
#include "kernels/builtin/status.hpp"

namespace attndiff {

inline constexpr const char* kAttentionNames[] = {
    "q",          "k",         "v",          "out",          "scale",
    "causal",     "window",    "sinks",      "splits",       "q_lens",
    "kv_lens",    "q_starts",  "kv_starts",  "cu_seqlens_q", "cu_seqlens_kv",
    "page_table", "max_q_len", "max_kv_len", nullptr};

inline void refuse_unless(bool valid, const std::string& rule) {
  if (!valid) throw StatusError(ATTNDIFF_REFUSED, rule);
}

inline const attndiff_tensor& required_tensor(const attndiff_call& call, const char* name) {
  const attndiff_tensor* tensor = attndiff_find_tensor(&call, name);
  refuse_unless(tensor != nullptr && tensor->rank == 4, name + std::string(" must have rank 4"));
  return *tensor;
}

inline HeadTensor head_tensor(const attndiff_tensor& tensor) {
  return {tensor.data, tensor.strides[0], tensor.strides[1], tensor.strides[2], tensor.strides[3]};
}

template <typename T>
Table<T> optional_table(const attndiff_call& call, const char* name, int32_t format, int64_t rows,
                        int64_t rank = 1) {
  const attndiff_tensor* tensor = attndiff_find_tensor(&call, name);
  if (tensor == nullptr) return {};
  refuse_unless(tensor->format == format && tensor->rank == rank && tensor->shape[0] == rows,
                name + std::string(" has the wrong format or shape"));
  return {static_cast<const T*>(tensor->data), tensor->strides[0],
          rank == 2 ? tensor->strides[1] : 0};
}

/// `side` is "q" or "kv".
inline TokenLayout token_layout(const attndiff_call& call, const std::string& side, int64_t batch,
                                int64_t slots) {
  const auto indices = [&](const std::string& name, int64_t rows) {
    return optional_table<int32_t>(call, name.c_str(), ATTNDIFF_INT32, rows);
  };
  return {.lengths = indices(side + "_lens", batch),
          .starts = indices(side + "_starts", batch),
          .prefix_sums = indices("cu_seqlens_" + side, batch + 1),
          .longest = attndiff_integer(&call, ("max_" + side + "_len").c_str(), slots)};
}

inline void check_operands(const attndiff_tensor& q, const attndiff_tensor& k,
                           const attndiff_tensor& v, const attndiff_tensor& out) {
  if (q.format < ATTNDIFF_FP32 || q.format > ATTNDIFF_BF16 || k.format != q.format ||
      v.format != q.format || out.format != q.format) {
    throw StatusError(ATTNDIFF_UNSUPPORTED, "q, k, v and out must all be fp32, fp16 or bf16");
  }
  if (q.shape[3] < 1 || q.shape[3] > kLargestHeadDim || v.shape[3] != q.shape[3]) {
    throw StatusError(ATTNDIFF_UNSUPPORTED, "q and v must share a head size from 1 to 256");
  }
  refuse_unless(std::equal(q.shape, q.shape + 4, out.shape), "out must have the shape of q");
  refuse_unless(std::equal(k.shape, k.shape + 4, v.shape), "v must have the shape of k");
  refuse_unless(k.shape[1] > 0 && q.shape[1] % k.shape[1] == 0,
                "heads must be a multiple of kv_heads");
}

/// Throws StatusError for a call that the built-in kernels cannot take.
inline AttentionArgs read_call(const attndiff_call& call) {
  const attndiff_tensor& q = required_tensor(call, "q");
  const attndiff_tensor& k = required_tensor(call, "k");
  const attndiff_tensor& v = required_tensor(call, "v");
  const attndiff_tensor& out = required_tensor(call, "out");
  check_operands(q, k, v, out);
  refuse_unless(attndiff_find_scalar(&call, "scale") != nullptr, "scale is missing");
  const int64_t window = attndiff_integer(&call, "window", Mask::kNoWindow);
  refuse_unless(window >= 0, "window must not be negative");
  refuse_unless(attndiff_integer(&call, "splits", 1) >= 1, "splits must be at least 1");

  const attndiff_tensor* packed = attndiff_find_tensor(&call, "cu_seqlens_q");
  const int64_t batch = packed != nullptr ? packed->shape[0] - 1 : q.shape[0];
  return {.format = static_cast<Format>(q.format),
          .head_dim = static_cast<int>(q.shape[3]),
          .batch = batch,
          .kv_heads = k.shape[1],
          .group = q.shape[1] / k.shape[1],
          .q = head_tensor(q),
          .k = head_tensor(k),
          .v = head_tensor(v),
          .out = head_tensor(out),
          .q_layout = token_layout(call, "q", batch, q.shape[2]),
          .kv_layout = token_layout(call, "kv", batch, k.shape[2]),
          .page_table = optional_table<int32_t>(call, "page_table", ATTNDIFF_INT32, batch, 2),
          .page_size = static_cast<uint32_t>(k.shape[2]),
          .sinks = optional_table<float>(call, "sinks", ATTNDIFF_FP32, q.shape[1]),
          .scale = static_cast<float>(attndiff_real(&call, "scale", 1)),
          .mask = {attndiff_integer(&call, "causal", 0) != 0,
                   window < Mask::kNoWindow ? window : Mask::kNoWindow},
          .splits = attndiff_integer(&call, "splits", 0)};
}

}  // namespace attndiff
