#include <algorithm>

#include "cases/activations/activation_axes.hpp"
#include "cases/axis.hpp"
#include "cases/layouts/kv_pool.hpp"
#include "cases/layouts/strides.hpp"
#include "cases/operator_type.hpp"
#include "cases/sequence_lists.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

using Fault = std::optional<CaseFault>;

/// Lengths and page tables are int32 in the plug-in interface, as in most libraries.
constexpr int64_t kMostTokens = int64_t{1} << 30;
constexpr int64_t kMostElements = int64_t{1} << 38;

/// An option that the operator would ignore is an error, not a case that passes.
Fault unread_axis(const Case& c) {
  for (const Axis& axis : axis_table()) {
    if (reads(c, axis) || !axis.is_set_in(c)) continue;
    return CaseFault{{axis.name, "operator"},
                     std::string(axis.name) + " does not apply to the operator " +
                         std::string(operator_of(c).name)};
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
  if (c.kv_broadcast && kv_heads_on_rank(c) != 1) {
    return CaseFault{{"kv_broadcast", "kv_heads"}, "kv_broadcast needs kv_heads: 1"};
  }
  return std::nullopt;
}

Fault format_fault(const Case& c) {
  const Format format = kv_format(c);
  if (c.inputs == Generator::vast && (c.dtype == Format::fp16 || !is_scaled_byte(format))) {
    return CaseFault{{"inputs", "dtype", "kv_dtype"},
                     "the inputs vast are for an int8 or fp8 cache under bf16 or fp32"};
  }
  if (!is_quantised(format)) {
    if (!c.kv_dtype) return std::nullopt;
    return CaseFault{{"kv_dtype", "dtype"}, "kv_dtype must be the same as dtype, or quantised"};
  }
  if (is_in_blocks(format) &&
      (c.head_dim % kBlockChannels != 0 || value_head_dim(c) % kBlockChannels != 0)) {
    return CaseFault{{"head_dim", "v_head_dim", "kv_dtype"},
                     "q8_0, q4_0, mxfp4 and nvfp4 need head sizes that are multiples of 32"};
  }
  if (c.fused_qkv) return CaseFault{{"fused_qkv", "kv_dtype"}, "a fused QKV buffer has one dtype"};
  if ((c.nan == NanIn::k || c.nan == NanIn::v) && !can_hold_nan(format)) {
    return CaseFault{{"nan", "kv_dtype"},
                     "NaN in K or V needs a cache that can hold one: floating-point or fp8"};
  }
  return std::nullopt;
}

Fault operator_fault(const Case& c) {
  for (const OperatorType& other : operator_table()) {
    if (&other == &operator_of(c) || std::ranges::count(other.own_inputs, c.inputs) == 0) continue;
    return CaseFault{{"inputs", "operator"},
                     "only the operator " + std::string(other.name) + " takes the inputs " +
                         value_text(axis_of(field_of<&Case::inputs>), axis_value(c.inputs))};
  }
  return operator_of(c).find_fault(c);
}

Fault size_fault(const Case& c) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double queries = real(std::max(query_length(c), c.prompt_window));
  const double keys = real(final_key_count(c) + c.prompt_window);
  const double slots = real(c.batch) * (std::max(queries, keys) +
                                        (is_padded(c) ? real(c.padding + c.spare_slots) : 0));
  if (slots > kMostTokens) {
    return CaseFault{{"batch", "kv_len", "q_len"},
                     "batch x length is past the limit of " + counted(kMostTokens, "token")};
  }
  const double key_slots = real(c.batch) * keys + real(c.first_page * c.page_size);
  const double rows =
      std::max(real(c.batch * heads_on_rank(c)) * queries, key_slots * real(kv_heads_on_rank(c)));
  const auto along = [&](MaskShape dimension, double size) {
    return spans(c.mask_shape, dimension) ? size : 1;
  };
  const double mask = c.mask == TensorMask::Kind::none ? 0
                                                       : keys * along(MaskShape::qk, queries) *
                                                             along(MaskShape::hk, real(c.heads)) *
                                                             along(MaskShape::bk, real(c.batch));
  const double gaps = (key_slots / real(c.page_size) + real(c.batch)) * real(c.page_gap);
  if (std::max(mask, gaps + rows * real(std::max(c.head_dim, c.v_head_dim) + most_gap_of_row(c))) >
      kMostElements) {
    return CaseFault{{"kv_len", "q_len", "heads", "batch", "first_page"},
                     "a tensor is past the limit of " + counted(kMostElements, "element")};
  }
  return std::nullopt;
}

}  // namespace

std::optional<CaseFault> find_inputs_fault(const Case& c, std::span<const Generator> known) {
  if (std::ranges::count(known, c.inputs) > 0) return std::nullopt;
  std::vector<std::string> names;
  for (const Generator generator : known)
    names.push_back(value_text(axis_of(field_of<&Case::inputs>), axis_value(generator)));
  return CaseFault{{"inputs", "operator"},
                   "the operator " + std::string(operator_of(c).name) + " takes the inputs " +
                       join(names, ", ")};
}

std::optional<CaseFault> find_fault(const Case& c) {
  const Case canonical = normalised(c);
  for (const auto check :
       {unread_axis, find_sequences_fault, head_fault, format_fault, find_pool_fault,
        find_strides_fault, operator_fault, find_activation_fault, size_fault}) {
    if (Fault fault = check(canonical)) return fault;
  }
  return std::nullopt;
}

}  // namespace attndiff
