#include <algorithm>

#include "cases/activations/activation_axes.hpp"
#include "cases/axis.hpp"
#include "cases/sparse/sparse_case.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

using Fault = std::optional<CaseFault>;

/// Lengths and page tables are int32 in the plug-in interface, as in most libraries.
constexpr int64_t kMostTokens = int64_t{1} << 30;
constexpr int64_t kMostElements = int64_t{1} << 38;

/// An option that the operator would ignore is an error, not a case that passes.
Fault unread_axis(const Case& c) {
  const Case defaults;
  const uint8_t reader = is_sparse(c)                       ? kSparse
                         : holds(c.op, Operator::attention) ? kAttention
                                                            : kCached;
  for (const Axis& axis : axis_table()) {
    if ((axis.readers & reader) != 0 || c.*axis.field == defaults.*axis.field) continue;
    return CaseFault{{axis.name, "operator"},
                     std::string(axis.name) + " does not apply to the operator " +
                         value_text(axis_named("operator"), c.op)};
  }
  return std::nullopt;
}

Fault head_fault(const Case& c) {
  const int64_t kv_heads = kv_head_count(c);
  if (c.heads % kv_heads != 0) {
    return CaseFault{{"kv_heads", "heads"},
                     "heads (" + std::to_string(c.heads) + ") must be a multiple of kv_heads (" +
                         std::to_string(kv_heads) + ")"};
  }
  if (c.heads % c.tp != 0 || (kv_heads % c.tp != 0 && c.tp % kv_heads != 0)) {
    return CaseFault{{"tp", "heads", "kv_heads"},
                     "tp must divide heads, and divide or be a multiple of kv_heads"};
  }
  if (c.kv_broadcast != 0 && kv_heads_on_rank(c) != 1) {
    return CaseFault{{"kv_broadcast", "kv_heads"}, "kv_broadcast needs kv_heads: 1"};
  }
  return std::nullopt;
}

Fault format_fault(const Case& c) {
  const Format format = kv_format(c);
  if (!is_quantised(format)) {
    if (c.kv_dtype == kUnset) return std::nullopt;
    return CaseFault{{"kv_dtype", "dtype"}, "kv_dtype must be the same as dtype, or quantised"};
  }
  if (is_ggml_block(format) &&
      (c.head_dim % kBlockChannels != 0 || value_head_dim(c) % kBlockChannels != 0)) {
    return CaseFault{{"head_dim", "v_head_dim", "kv_dtype"},
                     "q8_0 and q4_0 need head sizes that are multiples of 32"};
  }
  if (c.fused_qkv != 0)
    return CaseFault{{"fused_qkv", "kv_dtype"}, "a fused QKV buffer has one dtype"};
  if ((holds(c.nan, NanIn::k) || holds(c.nan, NanIn::v)) && !can_hold_nan(format)) {
    return CaseFault{{"nan", "kv_dtype"},
                     "NaN in K or V needs a cache that can hold one: floating-point or fp8"};
  }
  return std::nullopt;
}

Fault attention_fault(const Case& c) {
  if (!holds(c.op, Operator::attention)) return std::nullopt;
  if (lengths_of(c) != Lengths::equal && holds(c.layout, Layout::dense)) {
    return CaseFault{{"lengths", "layout"}, "the dense layout can hold only equal lengths"};
  }
  if (c.fused_qkv != 0 && holds(c.layout, Layout::paged)) {
    return CaseFault{{"fused_qkv", "layout"}, "a paged cache cannot be part of a fused QKV buffer"};
  }
  if (c.fused_qkv != 0 && c.row_gap != 0) {
    return CaseFault{{"row_gap", "fused_qkv"}, "a fused QKV buffer has no gaps between rows"};
  }
  if (c.nan != 0 && c.shared_prefix != kUnset) {
    return CaseFault{{"nan", "shared_prefix"}, "nan cannot be combined with shared_prefix"};
  }
  return std::nullopt;
}

Fault cached_fault(const Case& c) {
  if (!holds(c.op, Operator::cached_attention)) return std::nullopt;
  if (holds(c.layout, Layout::left_padded) || holds(c.layout, Layout::packed)) {
    return CaseFault{{"layout", "operator"},
                     "a cache that is appended to is dense, right-padded or paged"};
  }
  if (lengths_of(c) > Lengths::ragged)
    return CaseFault{{"lengths", "operator"}, "prompts have equal or ragged lengths"};
  if (is_ggml_block(kv_format(c)) || holds(c.kv_scale, ScaleKind::block)) {
    return CaseFault{{"kv_scale", "kv_dtype"},
                     "a cache that is appended to has scales for the tensor or for each head"};
  }
  const int64_t rotated = c.rope_dim == kUnset ? c.head_dim : c.rope_dim;
  if (c.rope != 0 && (rotated % 2 != 0 || rotated > c.head_dim)) {
    return CaseFault{{"rope_dim", "head_dim"}, "rope_dim must be even, and at most head_dim"};
  }
  if (c.prompt_window != kUnset && c.prompt_window < c.kv_len) {
    return CaseFault{{"prompt_window", "kv_len"}, "the prompt (kv_len) must fit in prompt_window"};
  }
  if (c.refuse != 0 && c.prompt_window < c.kv_len + 2) {
    return CaseFault{{"refuse", "prompt_window"},
                     "refuse needs a prompt_window of at least kv_len + 2"};
  }
  return std::nullopt;
}

Fault size_fault(const Case& c) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double queries = real(std::max(query_length(c), c.prompt_window));
  const double keys = real(c.kv_len + c.chunks * query_length(c) + c.decodes + c.prompt_window);
  const double slots =
      real(c.batch) * (std::max(queries, keys) + (is_padded(c) ? real(c.padding) : 0));
  if (slots > kMostTokens) {
    return CaseFault{{"batch", "kv_len", "q_len"},
                     "batch x length is past the limit of " + counted(kMostTokens, "token")};
  }
  const double key_slots = real(c.batch) * keys + real(c.first_page * c.page_size);
  const double rows =
      std::max(real(c.batch * heads_on_rank(c)) * queries, key_slots * real(kv_heads_on_rank(c)));
  const auto spans = [&](int64_t dimension, double size) {
    return (c.mask_shape & dimension) != 0 ? size : 1;
  };
  const double mask = c.mask == 0 ? 0
                                  : keys * spans(TensorMask::kByQuery, queries) *
                                        spans(TensorMask::kByHead, real(c.heads)) *
                                        spans(TensorMask::kBySequence, real(c.batch));
  if (std::max(mask, rows * real(std::max(c.head_dim, c.v_head_dim) + c.row_gap)) > kMostElements) {
    return CaseFault{{"kv_len", "q_len", "heads", "batch", "first_page"},
                     "a tensor is past the limit of " + counted(kMostElements, "element")};
  }
  return std::nullopt;
}

}  // namespace

std::optional<CaseFault> find_fault(const Case& c) {
  const Case canonical = normalised(c);
  for (const auto check : {unread_axis, head_fault, format_fault, attention_fault, cached_fault,
                           find_activation_fault, size_fault}) {
    if (Fault fault = check(canonical)) return fault;
  }
  return is_sparse(c) ? find_sparse_fault(canonical) : std::nullopt;
}

}  // namespace attndiff
