// The axes that a call shows only through its shapes. Those that it has by name need no reader: the
// driver finds that name in the axis table.
#pragma once

#include <cmath>
#include <span>
#include <string_view>

#include "attndiff/plugin.h"

namespace attndiff::faults {

/// Reads a call's scalars and shapes. What the call lacks is NaN, or an empty word.
struct CallFacts {
  bool is(std::string_view op) const { return call.op == op; }
  bool is_attention() const { return is("attention") || is("attention_backward"); }
  bool is_dense() const { return is_attention() || is("cached_attention"); }
  const attndiff_tensor* find(const char* name) const { return attndiff_find_tensor(&call, name); }
  bool has(const char* name) const { return find(name) != nullptr; }
  bool has_tensor_or_scalar(const char* name) const {
    return has(name) || attndiff_find_scalar(&call, name) != nullptr;
  }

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

  /// An axis of formats has these values too.
  double format(const char* name) const { return has(name) ? find(name)->format : double{NAN}; }
  static double when(bool present, double value) { return present ? value : double{NAN}; }
  double dense(double value) const { return when(is_dense(), value); }

  double batch() const {
    if (has("cu_seqlens_q")) return size("cu_seqlens_q", 0) - 1;
    return is_dense() ? size("q", 0) : size("part_outs", 1);
  }

  double q_len() const {
    if (has("part_outs")) return size("part_outs", 3);
    return is_dense() ? scalar("max_q_len", size("q", 2)) : size(is("top_k") ? "logits" : "q", 0);
  }

  double kv_len() const {
    return is_dense() ? scalar("total_len", scalar("max_kv_len", size("k", 2))) : size("logits", 1);
  }

  bool is_paged() const { return has("page_table") || has("kv_indices") || is("cache_write"); }

  std::string_view layout() const {
    if (is_paged()) return "paged";
    if (has("cu_seqlens_q")) return "packed";
    return has("kv_starts") ? "left-padded" : has("q_lens") ? "right-padded" : "dense";
  }

  double page_size() const {
    if (!has("v")) return size(has("k_cache") ? "k_cache" : "cache", 1);
    return when(is_paged(), size("k", has("k") && find("k")->rank == 5 ? 3 : 2));
  }

  std::string_view order(const char* name) const {
    if (!is_dense() || !has(name)) return "";
    return find(name)->strides[1] < find(name)->strides[2] ? "bshd" : "bhsd";
  }

  double row_gap() const {
    if (!is_dense()) return NAN;
    const attndiff_tensor& out = *find("out");
    return static_cast<double>(out.strides[out.strides[1] < out.strides[2] ? 1 : 2] - out.shape[3]);
  }

  bool is_fused_qkv() const {
    const auto width = [&](const char* name) { return size(name, 1) * size(name, 3); };
    return is_attention() &&
           static_cast<double>(find("q")->strides[2]) == width("q") + width("k") + width("v");
  }

  std::string_view mask_kind() const {
    if (!has("mask")) return has("tree_mask") ? "tree" : "";
    return find("mask")->format == ATTNDIFF_BOOL ? "boolean" : "additive";
  }

  std::string_view mask_shape() const {
    constexpr const char* kShapes[] = {"k", "bk", "hk", "bhk", "qk", "bqk", "hqk", "bhqk"};
    const auto spans = [&](int dimension) { return size("mask", dimension) > 1 ? 1 : 0; };
    return has("mask") ? kShapes[spans(0) + 2 * spans(1) + 4 * spans(2)] : "";
  }

  std::string_view kv_scale() const {
    if (!is_dense() || !has("k_scale")) return "";
    if (scalar("token_scales", 0) != 0) return "token";
    return size("k_scale", 2) > 1 ? "block" : size("k_scale", 1) > 1 ? "head" : "tensor";
  }

  std::string_view record() const {
    if (!is("sparse_attention")) return "";
    return size("q", 2) == 512 ? "v4" : "v3.2";
  }

  const attndiff_call& call;
};

/// Has one of the two functions. A word is the axis's first spelling, but for an operator, which
/// goes by its call name.
struct CallReader {
  std::string_view name;
  double (*number)(const CallFacts&) = nullptr;
  std::string_view (*word)(const CallFacts&) = nullptr;
};

inline std::span<const CallReader> call_readers() {
  using C = const CallFacts&;
  // clang-format off
  static const CallReader readers[] = {
      {.name = "operator", .word = [](C c) { return std::string_view(c.call.op); }},
      {"batch", [](C c) { return c.batch(); }},
      {"q_len", [](C c) { return c.q_len(); }},
      {"kv_len", [](C c) { return c.kv_len(); }},
      {"heads", [](C c) { return c.size("out", 1); }},
      {"kv_heads", [](C c) { return c.dense(c.size("k", 1)); }},
      {"head_dim", [](C c) { return c.has("q") ? c.size("q", 3) : c.size("part_outs", 4); }},
      {"v_head_dim", [](C c) { return c.size("v", 3); }},
      {"dtype", [](C c) { return c.format("out"); }},
      {"kv_dtype", [](C c) { return c.format("v"); }},
      {.name = "kv_scale", .word = [](C c) { return c.kv_scale(); }},
      {"window", [](C c) { return c.scalar("window", c.size("window_indices", 1)); }},
      {.name = "mask", .word = [](C c) { return c.mask_kind(); }},
      {"mask_dtype", [](C c) { return c.format("mask"); }},
      {.name = "mask_shape", .word = [](C c) { return c.mask_shape(); }},
      {"scale", [](C c) { return c.scalar("scale"); }},
      {"rope_dim", [](C c) { return 2 * c.size("rope_cos", 1); }},
      {.name = "record", .word = [](C c) { return c.record(); }},
      {"top_k", [](C c) { return c.size("indices", 1); }},
      {"index_heads", [](C c) { return c.size("weights", 1); }},
      {"index_dim", [](C c) { return c.when(c.is("indexer"), c.size("q", 2)); }},
      {"parts", [](C c) { return c.size("part_outs", 0); }},
      {.name = "layout", .word = [](C c) { return c.layout(); }},
      {"padding", [](C c) {
         return c.when(c.layout().ends_with("padded"), c.size("k", 2) - c.kv_len()); }},
      {"prompt_window", [](C c) { return c.when(c.scalar("total_len") == c.q_len(), c.q_len()); }},
      {"page_size", [](C c) { return c.page_size(); }},
      {"pages", [](C c) { return c.dense(c.when(c.is_paged(), c.size("k", 0))); }},
      {.name = "q_order", .word = [](C c) { return c.order("q"); }},
      {.name = "k_order", .word = [](C c) { return c.order("k"); }},
      {.name = "v_order", .word = [](C c) { return c.order("v"); }},
      {.name = "out_order", .word = [](C c) { return c.order("out"); }},
      {.name = "d_out_order", .word = [](C c) { return c.order("d_out"); }},
      {.name = "grad_order", .word = [](C c) { return c.order("dq"); }},
      {"fused_qkv", [](C c) -> double { return c.is_fused_qkv(); }},
      {"kv_broadcast", [](C c) -> double { return c.has("v") && c.find("v")->strides[1] == 0; }},
      {"row_gap", [](C c) { return c.row_gap(); }},
  };
  // clang-format on
  return readers;
}

/// Null if there is none of that name.
inline const CallReader* find_reader(std::string_view name) {
  for (const CallReader& reader : call_readers()) {
    if (reader.name == name) return &reader;
  }
  return nullptr;
}

}  // namespace attndiff::faults
