#include "cases/case.hpp"

#include <algorithm>

#include "cases/axis.hpp"
#include "cases/input_error.hpp"
#include "cases/sparse/sparse_case.hpp"
#include "cases/text.hpp"
#include "numeric/hash.hpp"

namespace attndiff {
namespace {

std::string axes_text(const Case& c, bool with_paths) {
  const Case defaults;
  const Case canonical = normalised(c);
  std::string text;
  for (const Axis& axis : axis_table()) {
    const int64_t value = canonical.*axis.field;
    if (value == defaults.*axis.field) continue;
    const bool is_bare_hash = axis.kind == AxisKind::file && !with_paths;
    text.append(text.empty() ? "" : " ")
        .append(axis.name)
        .append("=")
        .append(is_bare_hash ? hex64(value) : value_text(axis, value));
  }
  return text;
}

}  // namespace

Lengths lengths_of(const Case& c) {
  if (c.batch == 1) return Lengths::equal;
  if (!holds(c.lengths, Lengths::automatic)) return static_cast<Lengths>(c.lengths);
  return holds(c.layout, Layout::dense) ? Lengths::equal : Lengths::ragged;
}

Case normalised(Case c) {
  const Case defaults;
  const auto idle_if = [&](bool condition, auto... fields) {
    if (condition) ((c.*fields = defaults.*fields), ...);
  };
  Case automatic = c;
  automatic.lengths = defaults.lengths;
  idle_if(lengths_of(automatic) == lengths_of(c), &Case::lengths);
  idle_if(c.batch == 1, &Case::shared_prefix);
  idle_if(c.shared_prefix == kUnset || c.prefix_sharers >= c.batch, &Case::prefix_sharers);
  idle_if(c.kv_heads == c.heads, &Case::kv_heads);
  idle_if(c.v_head_dim == c.head_dim, &Case::v_head_dim);
  idle_if(c.kv_dtype == c.dtype, &Case::kv_dtype);
  idle_if(!is_scaled_byte(kv_format(c)), &Case::kv_scale);
  idle_if(c.causal != 0, &Case::window_right);
  idle_if(holds(c.mask, TensorMask::Kind::none), &Case::mask_shape, &Case::masked_rows);
  idle_if(!holds(c.mask, TensorMask::Kind::additive) || c.mask_dtype == c.dtype, &Case::mask_dtype);
  idle_if(holds(c.rope, Rope::none) || c.rope_dim == c.head_dim, &Case::rope_dim);
  idle_if(holds(c.op, Operator::cached_attention) && c.chunks == 0, &Case::q_len);
  idle_if(!is_padded(c) && !holds(c.op, Operator::cached_attention), &Case::padding);
  idle_if(!holds(c.layout, Layout::paged) && !is_sparse(c), &Case::page_size, &Case::first_page);
  idle_if(c.fused_qkv != 0, &Case::q_order, &Case::k_order, &Case::v_order);
  idle_if(c.activations != kUnset, &Case::inputs);
  if (is_sparse(c)) normalise_sparse(c);
  return c;
}

std::string case_text(const Case& c) {
  return axes_text(c, true);
}

Case parse_case(std::string_view text) {
  Case c;
  std::vector<const Axis*> given;
  for (const std::string& assignment : split(text, " \t\n")) {
    const auto [name, value] = split_assignment(assignment);
    const Axis& axis = axis_named(name);
    if (std::ranges::count(given, &axis) > 0) throw InputError(name + " is given twice");
    given.push_back(&axis);
    c.*axis.field = parse_value(axis, value);
  }
  return c;
}

uint64_t case_id(const Case& c) {
  uint64_t id = hash_at(0, 0);
  for (const char letter : axes_text(c, false))
    id = hash_at(id, static_cast<unsigned char>(letter));
  return id;
}

uint64_t problem_id(const Case& c) {
  const Case defaults;
  Case problem = c;
  problem.lengths = static_cast<int64_t>(lengths_of(c));
  for (const Axis& axis : axis_table()) {
    if (axis.part != Part::problem) problem.*axis.field = defaults.*axis.field;
  }
  return case_id(problem);
}

}  // namespace attndiff
