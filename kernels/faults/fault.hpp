#pragma once

#include <cstdint>

namespace attndiff::faults {

/// catalogue.hpp says what each does.
enum class Fault {
  none,
  lost_key,
  key_skipped,
  key_counted_twice,
  page_lost,
  page_misaddressed,
  stale_k_tile,
  stale_v_tile,
  last_split_lost,
  zero_output,
  wrong_scale,
  inner_row_spoiled,

  u32_offset_wrap,
  i32_offset_overflow,
  pool_size_wrap,
  lost_address_carry,
  narrow_page_id,
  stale_page_index,
  grid_limit,

  unmasked_tail,
  masked_leading_tile,
  empty_row_nan,
  finite_mask_constant,
  read_past_length,
  cap_after_mask,
  causal_loop_bound,
  window_too_wide,
  window_too_narrow,
  wrong_causal_anchor,
  one_sided_window,
  mask_assumed_dense,
  mask_dtype_confused,
  finite_mask_ignored,

  sinks_ignored,
  sinks_need_window,
  window_needs_causal,
  lengths_need_window,
  lengths_need_causal,
  paged_sinks_ignored,
  softcap_ignored,
  alibi_ignored,
  sink_counted_twice,
  sink_scaled,
  sink_first_query_only,
  sinks_by_group,
  gqa_modulo,
  lengths_modulo,

  empty_split_merged,
  merge_without_rescale,
  race,
  accumulator_not_reset,
  stale_plan,
  stale_lengths,
  q_assumed_contiguous,
  out_assumed_contiguous,
  v_strides_from_k,
  head_unwritten,
  lse_unwritten,
  head_dim_broken,

  nan_swallowed,
  silent_fp16,
  bf16_in_fp16,
  weights_fp8_unscaled,
  fp16_accumulator,
  floored_maximum,
  huge_logit_overflow,
  descale_dropped,
  scale_exponent_only,
  rope_cosine_dropped,
  fnuz_read_as_ocp,

  padded_prompt_fails_silently,
  padded_append_skipped,
  rope_position_negative,
  padded_step_overwrites,
  refusal_after_write,
  past_capacity_accepted,

  indexer_first_rows,
  top_k_index_wraps,
  padding_read_as_key,
  sparse_fnuz_read_as_ocp,

  graph_stale_lengths,
  graph_stale_pointer,
  one_split,
  redundant_passes,
  runs_on_host,
  hang,
  hang_on_short_sequence,
  write_past_output,
  input_modified,
  crash,
};

/// A fault with the value of its parameter, if it has one.
struct Flaw {
  Fault fault;
  int64_t value;
};

}  // namespace attndiff::faults
