// The axes of a case, as far as a call shows them. Names and words are those of suites.
#pragma once

#include <cmath>
#include <string_view>
#include <vector>

#include "attndiff/plugin.h"

namespace attndiff::faults {

/// Reads a call's scalars and shapes as numbers. What the call lacks is NaN.
struct CallFacts {
  bool is(std::string_view op) const { return call.op == op; }
  bool is_sparse() const { return !is("attention") && !is("cached_attention"); }
  const attndiff_tensor* find(const char* name) const { return attndiff_find_tensor(&call, name); }
  bool has(const char* name) const { return find(name) != nullptr; }
  bool flag(const char* name) const { return attndiff_integer(&call, name, 0) != 0; }

  double scalar(const char* name, double if_absent = NAN) const {
    const attndiff_scalar* found = attndiff_find_scalar(&call, name);
    if (found == nullptr) return if_absent;
    return found->type == ATTNDIFF_REAL ? found->real : static_cast<double>(found->integer);
  }

  double size(const char* name, int dimension) const {
    const attndiff_tensor* tensor = find(name);
    if (tensor == nullptr || dimension >= tensor->rank) return NAN;
    return static_cast<double>(tensor->shape[dimension]);
  }

  double format(const char* name) const { return has(name) ? find(name)->format : double{NAN}; }
  static double when(bool present, double value) { return present ? value : double{NAN}; }
  double dense(double value) const { return when(!is_sparse(), value); }

  double operation() const {
    if (!is_sparse()) return is("attention") ? 0 : 1;
    return is("indexer") ? 2 : is("top_k") ? 3 : 4;
  }

  double q_len() const {
    return is_sparse() ? size(is("top_k") ? "logits" : "q", 0) : scalar("max_q_len", size("q", 2));
  }

  double kv_len() const {
    return is_sparse() ? size("logits", 1)
                       : scalar("total_len", scalar("max_kv_len", size("k", 2)));
  }

  double layout() const {
    if (has("page_table")) return 4;
    if (has("cu_seqlens_q")) return 3;
    return has("kv_starts") ? 2 : has("q_lens") ? 1 : 0;
  }

  double page_size() const {
    if (is_sparse()) return size(has("k_cache") ? "k_cache" : "cache", 1);
    return when(has("page_table"), size("k", 2));
  }

  double order(const char* name) const {
    if (is_sparse()) return NAN;
    return find(name)->strides[1] < find(name)->strides[2] ? 1 : 0;
  }

  double row_gap() const {
    if (is_sparse()) return NAN;
    const attndiff_tensor& out = *find("out");
    return static_cast<double>(out.strides[order("out") == 0 ? 2 : 1] - out.shape[3]);
  }

  bool is_fused_qkv() const {
    const auto width = [&](const char* name) { return size(name, 1) * size(name, 3); };
    return is("attention") &&
           static_cast<double>(find("q")->strides[2]) == width("q") + width("k") + width("v");
  }

  double mask_kind() const {
    if (!has("mask")) return NAN;
    return find("mask")->format == ATTNDIFF_BOOL ? 0 : 1;
  }

  double mask_shape() const {
    const auto spans = [&](int dimension) { return size("mask", dimension) > 1 ? 1 : 0; };
    return when(has("mask"), spans(0) + 2 * spans(1) + 4 * spans(2));
  }

  double kv_scale() const {
    return dense(when(has("k_scale"), size("k_scale", 2) > 1 ? 2 : size("k_scale", 1) > 1 ? 1 : 0));
  }

  const attndiff_call& call;
};

struct CallAxis {
  std::string_view name;
  double (*read)(const CallFacts&);
  /// The names of 0, 1, 2 and so on; empty for a number.
  std::vector<std::string_view> words{};
};

inline const std::vector<CallAxis>& call_axes() {
  using C = const CallFacts&;
  using Words = std::vector<std::string_view>;
  static const Words flag = {"false", "true"};
  static const Words orders = {"bhsd", "bshd"};
  static const Words encodings = {"ocp", "fnuz"};
  static const Words formats = {
      "",         "fp32",     "fp16",          "bf16",          "",     "",    "int8",
      "fp8-e4m3", "fp8-e5m2", "fp8-e4m3-fnuz", "fp8-e5m2-fnuz", "q8_0", "q4_0"};
  // clang-format off
  static const std::vector<CallAxis> axes = {
      {"operator", [](C c) { return c.operation(); },
       {"attention", "cached-attention", "indexer", "top-k", "sparse-attention"}},
      {"batch", [](C c) {
         return c.has("cu_seqlens_q") ? c.size("cu_seqlens_q", 0) - 1 : c.dense(c.size("q", 0)); }},
      {"q_len", [](C c) { return c.q_len(); }},
      {"kv_len", [](C c) { return c.kv_len(); }},
      {"heads", [](C c) { return c.size("out", 1); }},
      {"kv_heads", [](C c) { return c.dense(c.size("k", 1)); }},
      {"head_dim", [](C c) { return c.size("q", 3); }},
      {"v_head_dim", [](C c) { return c.size("v", 3); }},
      {"dtype", [](C c) { return c.format("out"); }, formats},
      {"kv_dtype", [](C c) { return c.format("v"); }, formats},
      {"kv_scale", [](C c) { return c.kv_scale(); }, {"tensor", "head", "block"}},
      {"causal", [](C c) { return c.scalar("causal", 0); }, flag},
      {"align", [](C c) { return c.scalar("top_left", 0); }, {"bottom-right", "top-left"}},
      {"window", [](C c) { return c.scalar("window", c.size("window_indices", 1)); }},
      {"window_right", [](C c) { return c.scalar("window_right"); }},
      {"chunk", [](C c) { return c.scalar("chunk"); }},
      {"mask", [](C c) { return c.mask_kind(); },
       {"boolean", "additive"}},
      {"mask_dtype", [](C c) { return c.format("mask"); }, formats},
      {"mask_shape", [](C c) { return c.mask_shape(); },
       {"k", "bk", "hk", "bhk", "qk", "bqk", "hqk", "bhqk"}},
      {"softcap", [](C c) { return c.scalar("softcap"); }},
      {"alibi", [](C c) -> double { return c.has("alibi_slopes"); }, flag},
      {"sinks", [](C c) -> double { return c.has("sinks"); }, flag},
      {"scale", [](C c) { return c.scalar("scale"); }},
      {"rope", [](C c) { return c.when(c.has("rope_cos"), c.flag("rope_interleaved")); },
       {"half", "interleaved"}},
      {"rope_dim", [](C c) { return 2 * c.size("rope_cos", 1); }},
      {"record", [](C c) { return c.when(c.is("sparse_attention"), c.size("q", 2) == 512); },
       {"v3.2", "v4"}},
      {"top_k", [](C c) { return c.size("indices", 1); }},
      {"index_heads", [](C c) { return c.size("weights", 1); }},
      {"index_dim", [](C c) { return c.when(c.is("indexer"), c.size("q", 2)); }},
      {"index_fp8", [](C c) { return c.scalar("index_fnuz", 0); }, encodings},
      {"cache_fp8", [](C c) { return c.scalar("cache_fnuz", 0); }, encodings},
      {"window_fp8", [](C c) { return c.scalar("window_fnuz", 0); }, encodings},
      {"layout", [](C c) { return c.layout(); },
       {"dense", "right-padded", "left-padded", "packed", "paged"}},
      {"padding", [](C c) {
         return c.when(c.layout() == 1 || c.layout() == 2, c.size("k", 2) - c.kv_len()); }},
      {"prompt_window", [](C c) { return c.when(c.scalar("total_len") == c.q_len(), c.q_len()); }},
      {"page_size", [](C c) { return c.page_size(); }},
      {"pages", [](C c) { return c.dense(c.when(c.has("page_table"), c.size("k", 0))); }},
      {"q_order", [](C c) { return c.order("q"); }, orders},
      {"k_order", [](C c) { return c.order("k"); }, orders},
      {"v_order", [](C c) { return c.order("v"); }, orders},
      {"out_order", [](C c) { return c.order("out"); }, orders},
      {"fused_qkv", [](C c) -> double { return c.is_fused_qkv(); }, flag},
      {"kv_broadcast", [](C c) -> double { return c.has("v") && c.find("v")->strides[1] == 0; },
       flag},
      {"misalign", [](C c) { return c.scalar("misalign", 0); }},
      {"row_gap", [](C c) { return c.row_gap(); }},
      {"splits", [](C c) { return c.scalar("splits"); }},
      {"lse", [](C c) -> double { return c.has("lse"); }, flag},
      {"mode", [](C c) { return c.scalar("own_stream", 0) + c.scalar("graph", 0); },
       {"eager", "stream", "graph"}},
  };
  // clang-format on
  return axes;
}

}  // namespace attndiff::faults
