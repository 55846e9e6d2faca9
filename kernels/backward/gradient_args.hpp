// A call to the operator "attention_backward", as plain data that a kernel takes by value.
#pragma once

#include "kernels/backward/float_rows.hpp"
#include "kernels/builtin/read_call.hpp"

namespace attndiff::backward {

enum class Gradient { dq, dk, dv };

/// The first three dimensions of a tensor.
struct RowCounts {
  ATTNDIFF_HOST_DEVICE int64_t total() const { return outers * heads * slots; }

  int64_t outers, heads, slots;
};

struct GradientArgs {
  ATTNDIFF_HOST_DEVICE int64_t heads() const { return forward.kv_heads * forward.group; }

  AttentionArgs forward;
  FloatRows q, k, v, out, d_out;
  FloatRows dq, dk, dv;
  RowCounts query_rows, key_rows;
  /// D, which is dot(d_out, out), in fp32. It lies in the workspace, and the first pass fills it.
  HeadTensor row_dots{};
  float* d_sinks = nullptr;
  int64_t d_sinks_stride = 0;
  FloatRows d_mask{};
  RowCounts mask_rows{};
};

inline RowCounts row_counts(const attndiff_tensor& tensor) {
  return {tensor.shape[0], tensor.shape[1], tensor.shape[2]};
}

inline FloatRows float_rows(const attndiff_tensor& tensor) {
  if (!is_floating(tensor.format))
    throw StatusError(ATTNDIFF_UNSUPPORTED, tensor.name + std::string(" must be floating-point"));
  const int64_t in_packs =
      tensor.shape[3] | tensor.strides[0] | tensor.strides[1] | tensor.strides[2];
  const bool is_packed = tensor.strides[3] == 1 && in_packs % kPackChannels == 0 &&
                         reinterpret_cast<uintptr_t>(tensor.data) % alignof(Pack<float>) == 0;
  return {head_tensor(tensor), static_cast<Format>(tensor.format),
          static_cast<int>(tensor.shape[3]), is_packed};
}

/// The gradient of the tensor `name`, which has its shape.
inline FloatRows gradient_rows(const attndiff_call& call, const char* gradient, const char* name) {
  const attndiff_tensor& tensor = required_tensor(call, gradient);
  refuse_unless(std::equal(tensor.shape, tensor.shape + 4, required_tensor(call, name).shape),
                gradient + std::string(" must have the shape of ") + name);
  return float_rows(tensor);
}

/// Throws StatusError for a call that the control cannot take.
inline GradientArgs read_gradient_call(const attndiff_call& call) {
  if (attndiff_find_tensor(&call, "page_table") || attndiff_find_tensor(&call, "kv_indices"))
    throw StatusError(ATTNDIFF_UNSUPPORTED, "the backward pass takes no pages");
  refuse_unless(attndiff_find_tensor(&call, "lse") != nullptr, "lse is missing");
  const auto rows = [&](const char* name) { return float_rows(required_tensor(call, name)); };
  GradientArgs args{.forward = read_call(call),
                    .q = rows("q"),
                    .k = rows("k"),
                    .v = rows("v"),
                    .out = rows("out"),
                    .d_out = gradient_rows(call, "d_out", "out"),
                    .dq = gradient_rows(call, "dq", "q"),
                    .dk = gradient_rows(call, "dk", "k"),
                    .dv = gradient_rows(call, "dv", "v"),
                    .query_rows = row_counts(required_tensor(call, "q")),
                    .key_rows = row_counts(required_tensor(call, "k"))};
  const RowCounts& counts = args.query_rows;
  args.row_dots = {call.workspace, counts.heads * counts.slots, counts.slots, 1, 0};
  const auto d_sinks = optional_table<float>(call, "d_sinks", ATTNDIFF_FP32, args.heads());
  refuse_unless(!attndiff_find_tensor(&call, "d_sinks") || attndiff_find_tensor(&call, "sinks"),
                "d_sinks needs sinks");
  args.d_sinks = const_cast<float*>(d_sinks.data);
  args.d_sinks_stride = d_sinks.row_stride;
  if (const attndiff_tensor* d_mask = attndiff_find_tensor(&call, "d_mask")) {
    args.d_mask = gradient_rows(call, "d_mask", "mask");
    args.mask_rows = row_counts(*d_mask);
  }
  return args;
}

}  // namespace attndiff::backward
