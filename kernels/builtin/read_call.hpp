// From the C interface's named scalars and tensors to AttentionArgs.
#pragma once

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <string>

#include "attndiff/plugin.h"
#include "kernels/builtin/attention_args.hpp"
#include "kernels/builtin/status.hpp"

namespace attndiff {

// clang-format off
inline constexpr const char* kAttentionNames[] = {
    "q", "k", "v", "out", "scale", "v_head_dim", "lse", "sinks", "softcap", "alibi_slopes",
    "causal", "top_left", "window", "window_right", "chunk", "mask", "tree_mask",
    "kv_format", "k_scale", "v_scale", "token_scales", "k_block_scales", "v_block_scales",
    "q_format", "q_scale", "out_format", "out_scale",
    "dropout", "dropout_seed", "splits", "misalign", "own_stream", "graph",
    "q_lens", "kv_lens", "q_starts", "kv_starts", "cu_seqlens_q", "cu_seqlens_kv", "page_table",
    "max_q_len", "max_kv_len", "packed_q", "kv_indptr", "kv_indices", "kv_tiles",
    "k_new", "v_new", "total_len", "rope_cos", "rope_sin", "rope_interleaved",
    nullptr};
// clang-format on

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

/// Each dimension must have the size in `shape`, or be 1 and so broadcast.
inline HeadTensor optional_fp32_tensor(const attndiff_call& call, const char* name,
                                       std::initializer_list<int64_t> shape) {
  const attndiff_tensor* tensor = attndiff_find_tensor(&call, name);
  if (tensor == nullptr) return {};
  const auto fits = [](int64_t wanted, int64_t size) { return size == wanted || size == 1; };
  refuse_unless(tensor->format == ATTNDIFF_FP32 && tensor->rank == std::ssize(shape) &&
                    std::equal(shape.begin(), shape.end(), tensor->shape, fits),
                name + std::string(" has the wrong format or shape"));
  return head_tensor(*tensor);
}

/// K or V, with the four dimensions and their strides that it would have without tiles.
struct CacheOperand {
  attndiff_tensor whole;
  KvTensor tensor;
};

/// `name` is "k" or "v".
inline CacheOperand cache_operand(const attndiff_call& call, const std::string& name) {
  const bool is_tiled = attndiff_integer(&call, "kv_tiles", 0) != 0;
  const attndiff_tensor* given = attndiff_find_tensor(&call, name.c_str());
  refuse_unless(given != nullptr && given->rank == (is_tiled ? 5 : 4),
                name + " must have rank 4, or 5 with kv_tiles");
  attndiff_tensor whole = *given;
  int64_t* shape = whole.shape;
  const bool has_runs_of_channels = is_tiled && name == "k";
  if (is_tiled) shape[2] *= shape[4];
  if (has_runs_of_channels) {
    std::swap(shape[2], shape[3]);
    std::swap(whole.strides[2], whole.strides[3]);
  }
  KvTensor tensor{
      head_tensor(whole),
      optional_fp32_tensor(call, (name + "_scale").c_str(),
                           {shape[0], shape[1], shape[2], ceil_div(shape[3], kBlockChannels)}),
      static_cast<int>(shape[3])};
  if (is_fp4(static_cast<Format>(whole.format)))
    tensor.block_scales = head_tensor(required_tensor(call, (name + "_block_scales").c_str()));
  if (has_runs_of_channels) {
    tensor.channel_bits = std::countr_zero(static_cast<uint64_t>(shape[4]));
  } else if (is_tiled) {
    tensor.slot_run = static_cast<uint32_t>(shape[4]);
  }
  return {whole, tensor};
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

inline bool is_floating(int32_t format) {
  return format >= ATTNDIFF_FP32 && format <= ATTNDIFF_BF16;
}

/// The first that is one, or else fp32.
inline Format float_format_among(std::initializer_list<int32_t> formats) {
  const auto* found = std::ranges::find_if(formats, is_floating);
  return found != formats.end() ? static_cast<Format>(*found) : Format::fp32;
}

inline Mask read_mask(const attndiff_call& call) {
  const auto extent = [&](const char* name, int64_t if_absent) {
    const int64_t keys = attndiff_integer(&call, name, if_absent);
    refuse_unless(keys >= 0, name + std::string(" must not be negative"));
    return std::min(keys, Mask::kNoWindow);
  };
  refuse_unless(attndiff_integer(&call, "chunk", 1) >= 1, "chunk must be at least 1");
  return {.causal = attndiff_integer(&call, "causal", 0) != 0,
          .top_left = attndiff_integer(&call, "top_left", 0) != 0,
          .window = extent("window", Mask::kNoWindow),
          .window_right = extent("window_right", Mask::kNoWindow),
          .chunk = extent("chunk", 0)};
}

inline Dropout read_dropout(const attndiff_call& call) {
  const double rate = attndiff_real(&call, "dropout", 0);
  refuse_unless(rate >= 0 && rate < 1, "dropout must be at least 0, and less than 1");
  return {.seed = static_cast<uint64_t>(attndiff_integer(&call, "dropout_seed", 0)),
          .threshold = static_cast<uint32_t>(rate * 0x1p32),
          .gain = static_cast<float>(1 / (1 - rate))};
}

inline void check_operands(const attndiff_tensor& q, const attndiff_tensor& k,
                           const attndiff_tensor& v, const attndiff_tensor& out) {
  const auto kv_format = static_cast<Format>(k.format);
  const auto is_fp8 = [](const attndiff_tensor& tensor) {
    return tensor.format == ATTNDIFF_FP8_E4M3 || tensor.format == ATTNDIFF_FP8_E4M3_FNUZ;
  };
  if (!(is_floating(q.format) || is_fp8(q)) || !(is_floating(out.format) || is_fp8(out)) ||
      (q.format != out.format && !is_fp8(q) && !is_fp8(out))) {
    throw StatusError(ATTNDIFF_UNSUPPORTED, "q and out must be e4m3, or share a float format");
  }
  if (v.format != k.format || !(is_floating(k.format) || is_quantised(kv_format))) {
    throw StatusError(ATTNDIFF_UNSUPPORTED, "k and v must share a float or quantised format");
  }
  if (q.shape[3] < 1 || q.shape[3] > kLargestHeadDim || v.shape[3] < 1 ||
      v.shape[3] > kLargestValueDim) {
    throw StatusError(ATTNDIFF_UNSUPPORTED, "head sizes go from 1 to 576 for k, and to 512 for v");
  }
  refuse_unless(std::equal(q.shape, q.shape + 3, out.shape) && out.shape[3] == v.shape[3],
                "out must have the rows of q and the head size of v");
  refuse_unless(std::equal(k.shape, k.shape + 3, v.shape) && k.shape[3] == q.shape[3],
                "k must have the rows of v and the head size of q");
  refuse_unless(!is_in_blocks(kv_format) ||
                    (k.shape[3] % kBlockChannels == 0 && v.shape[3] % kBlockChannels == 0),
                "formats in blocks need head sizes that are multiples of 32");
  refuse_unless(k.shape[1] > 0 && q.shape[1] % k.shape[1] == 0,
                "heads must be a multiple of kv_heads");
}

/// Throws StatusError for a call that the built-in kernels cannot take.
inline AttentionArgs read_call(const attndiff_call& call) {
  const attndiff_tensor& q = required_tensor(call, "q");
  const auto [k, keys] = cache_operand(call, "k");
  const auto [v, values] = cache_operand(call, "v");
  const attndiff_tensor& out = required_tensor(call, "out");
  check_operands(q, k, v, out);
  refuse_unless(attndiff_find_scalar(&call, "scale") != nullptr, "scale is missing");
  const attndiff_tensor* mask = attndiff_find_tensor(&call, "mask");
  refuse_unless(mask == nullptr || (mask->rank == 4 &&
                                    (mask->format == ATTNDIFF_BOOL || is_floating(mask->format))),
                "mask must have rank 4, and be boolean or floating-point");
  refuse_unless(attndiff_integer(&call, "splits", 1) >= 1, "splits must be at least 1");

  const attndiff_tensor* packed = attndiff_find_tensor(&call, "cu_seqlens_q");
  const int64_t batch = packed != nullptr ? packed->shape[0] - 1 : q.shape[0];
  AttentionArgs args{
      .format = float_format_among({q.format, out.format, k.format}),
      .kv_format = static_cast<Format>(k.format),
      .head_dim = static_cast<int>(q.shape[3]),
      .v_head_dim = static_cast<int>(v.shape[3]),
      .batch = batch,
      .kv_heads = k.shape[1],
      .group = q.shape[1] / k.shape[1],
      .q = head_tensor(q),
      .k = keys,
      .v = values,
      .out = head_tensor(out),
      .lse = optional_fp32_tensor(call, "lse", {q.shape[0], q.shape[1], q.shape[2]}),
      .q_layout = token_layout(call, "q", batch, q.shape[2]),
      .kv_layout = token_layout(call, "kv", batch, k.shape[2]),
      .page_table = optional_table<int32_t>(call, "page_table", ATTNDIFF_INT32, batch, 2),
      .page_size = static_cast<uint32_t>(k.shape[2]),
      .sinks = optional_table<float>(call, "sinks", ATTNDIFF_FP32, q.shape[1]),
      .alibi_slopes = optional_table<float>(call, "alibi_slopes", ATTNDIFF_FP32, q.shape[1]),
      .scale = static_cast<float>(attndiff_real(&call, "scale", 1)),
      .softcap = static_cast<float>(attndiff_real(&call, "softcap", 0)),
      .mask = read_mask(call),
      .mask_tensor = mask != nullptr ? head_tensor(*mask) : HeadTensor{},
      .mask_format = mask != nullptr ? static_cast<Format>(mask->format) : Format::boolean,
      .splits = attndiff_integer(&call, "splits", 0),
      .first_pages = optional_table<int32_t>(call, "kv_indptr", ATTNDIFF_INT32, batch + 1),
      .q_scale = optional_table<float>(call, "q_scale", ATTNDIFF_FP32, 1, 4),
      .out_scale = optional_table<float>(call, "out_scale", ATTNDIFF_FP32, 1, 4),
      .q_format = static_cast<Format>(q.format),
      .out_format = static_cast<Format>(out.format),
      .dropout = read_dropout(call)};
  if (const attndiff_tensor* list = attndiff_find_tensor(&call, "kv_indices"))
    args.page_table = {static_cast<const int32_t*>(list->data), 0, list->strides[0]};
  if (const attndiff_tensor* tree = attndiff_find_tensor(&call, "tree_mask")) {
    args.mask_tensor = {tree->data, tree->strides[0], 0, tree->strides[1], tree->strides[2]};
    args.mask_is_tree = true;
  }
  return args;
}

}  // namespace attndiff
