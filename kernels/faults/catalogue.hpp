// Every seeded fault, as data. The driver reads this too, to list and to check them.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/faults/fault.hpp"

namespace attndiff::faults {

/// The calls that a fault can strike. All others reach the wrapped plug-in as they are.
enum class Scope {
  any,
  dense,  // "attention" and "cached_attention"
  attention,
  own_kernel,  // "attention", on the faulty kernel in place of the wrapped one
  cached,
  indexer,
  top_k,
  sparse_attention,
};

inline constexpr int64_t kAnyCount = int64_t{1} << 30;

struct Bounds {
  int64_t least = 0;
  int64_t most = 0;
};

struct Parameter {
  std::string_view name{};  // empty if the fault has none
  std::string_view help{};
  int64_t usual = 0;
  Bounds allowed{};
  Bounds drawn{};  // what a seed chooses from; with none, it leaves the usual value
};

struct Entry {
  Fault fault;
  std::string_view name;
  Scope scope;
  std::string_view kind;
  std::string_view summary;
  Parameter parameter{};
  /// The trigger where none is given.
  std::string_view usual_trigger{};

  bool is_sparse() const { return scope >= Scope::indexer; }
};

inline const std::vector<Entry>& catalogue() {
  constexpr Bounds kAnyPlace{0, kAnyCount};
  constexpr Bounds kDrawnPlace{0, 1 << 20};
  constexpr Parameter kKey{"position", "of the key, modulo kv_len", 37, kAnyPlace, kDrawnPlace};
  constexpr Parameter kPage{"page", "which, modulo their number", 2, kAnyPlace, kDrawnPlace};
  constexpr Parameter kTile{"tile", "which, counted from the second", 0, kAnyPlace, kDrawnPlace};
  constexpr Parameter kOffsetBits{"bits", "in place of 32", 32, {12, 40}};
  constexpr Parameter kWindowKeys{"by", "how many", 1, {1, kAnyCount}};
  constexpr Parameter kSparseLimit{"limit", "in rows", 1024, {1, kAnyCount}, {512, 2048}};
  // clang-format off
  static const std::vector<Entry> entries = {
      {Fault::none, "none", Scope::own_kernel, "control",
       "the faulty kernel with no fault, which must pass"},

      {Fault::lost_key, "lost-key", Scope::attention, "small losses",
       "the last row loses the oldest key that it should see"},
      {Fault::key_skipped, "key-skipped", Scope::own_kernel, "small losses",
       "one key is left out", kKey},
      {Fault::key_counted_twice, "key-counted-twice", Scope::own_kernel, "small losses",
       "one key has twice its weight", kKey},
      {Fault::page_lost, "page-lost", Scope::own_kernel, "small losses",
       "one page is left out; 16 keys in a cache with no pages", kPage},
      {Fault::page_misaddressed, "page-misaddressed", Scope::attention, "small losses",
       "one entry of the page table names the next one's page", kPage},
      {Fault::stale_k_tile, "stale-k-tile", Scope::own_kernel, "small losses",
       "one tile of K still holds the tile before it", kTile},
      {Fault::stale_v_tile, "stale-v-tile", Scope::own_kernel, "small losses",
       "one tile of V still holds the tile before it", kTile},
      {Fault::last_split_lost, "last-split-lost", Scope::own_kernel, "small losses",
       "the merge leaves out the last of several splits"},
      {Fault::zero_output, "zero-output", Scope::dense, "small losses",
       "the output is all zeros"},
      {Fault::wrong_scale, "wrong-scale", Scope::dense, "small losses",
       "the softmax scale is too large", {"percent", "by how much", 10, {1, 1000}, {10, 100}}},
      {Fault::inner_row_spoiled, "inner-row-spoiled", Scope::attention, "small losses",
       "in one row of a long prefill, the last eight channels of q are read as 0",
       {"row", "which, modulo their number", 9001, kAnyPlace, kDrawnPlace}, "q_len>=16k,kv_len>=16k"},

      {Fault::u32_offset_wrap, "u32-offset-wrap", Scope::own_kernel, "unsigned 32-bit wrap",
       "element offsets into K and V are taken modulo 2^32", kOffsetBits},
      {Fault::i32_offset_overflow, "i32-offset-overflow", Scope::own_kernel, "signed 32-bit overflow",
       "element offsets into V go negative at 2^31", kOffsetBits},
      {Fault::pool_size_wrap, "pool-size-wrap", Scope::own_kernel, "pool size wrap",
       "the bytes of K and V are counted in 32 bits, and loads past that give zeros", kOffsetBits},
      {Fault::lost_address_carry, "lost-address-carry", Scope::own_kernel, "lost address carry",
       "offsets into V are added to the low 32 bits of its address only", kOffsetBits},
      {Fault::narrow_page_id, "narrow-page-id", Scope::attention, "narrow page id",
       "page ids keep only their low 16 bits", {"bits", "in a page id", 16, {1, 30}}},
      {Fault::stale_page_index, "stale-page-index", Scope::attention, "stale page index",
       "each step of several pages reads its first page again and again",
       {"span", "pages in a step", 2, {2, 1024}, {2, 8}}},
      {Fault::grid_limit, "grid-limit", Scope::dense, "grid limit",
       "nothing is launched if batch or heads is past 65,535",
       {"limit", "of the grid", 65535, {1, kAnyCount}}},

      {Fault::unmasked_tail, "unmasked-tail", Scope::own_kernel, "unmasked tail",
       "the padding of the last tile scores 0"},
      {Fault::masked_leading_tile, "masked-leading-tile", Scope::own_kernel, "masked leading tile",
       "a hidden first tile rescales by exp(-inf - -inf)"},
      {Fault::empty_row_nan, "empty-row-nan", Scope::own_kernel, "empty row gives NaN",
       "a row that sees no key is divided by 0"},
      {Fault::finite_mask_constant, "finite-mask-constant", Scope::own_kernel, "finite mask constant",
       "hidden keys score -1e30, so an empty row is the mean of V"},
      {Fault::read_past_length, "read-past-length", Scope::own_kernel, "read past the length",
       "V is read to the end of the last tile, with weights of 0"},
      {Fault::cap_after_mask, "cap-after-mask", Scope::own_kernel, "cap after mask",
       "the softcap turns a hidden key's -inf into -cap"},
      {Fault::causal_loop_bound, "causal-loop-bound", Scope::own_kernel, "wrong causal loop bound",
       "the last tile of keys is that of the first row in a tile of queries"},
      {Fault::window_too_wide, "window-too-wide", Scope::dense, "window off by one",
       "the window keeps too many keys", kWindowKeys},
      {Fault::window_too_narrow, "window-too-narrow", Scope::dense, "window off by one",
       "the window keeps too few keys", kWindowKeys},
      {Fault::wrong_causal_anchor, "wrong-causal-anchor", Scope::attention, "wrong causal anchor",
       "top-left and bottom-right alignment are swapped"},
      {Fault::one_sided_window, "one-sided-window", Scope::attention, "one-sided window",
       "the window's right limit is dropped"},
      {Fault::mask_assumed_dense, "mask-assumed-dense", Scope::attention, "wrong mask stride",
       "the padding of the mask's rows is ignored"},
      {Fault::mask_dtype_confused, "mask-dtype-confused", Scope::attention, "mask dtype confusion",
       "a mask at least as wide as q is read in the dtype of q"},
      {Fault::finite_mask_ignored, "finite-mask-ignored", Scope::attention, "large mask value",
       "only -inf hides a key: a finite mask value of -1,000 or less is read as 0"},

      {Fault::sinks_ignored, "sinks-ignored", Scope::any, "sinks ignored",
       "sinks are accepted and ignored"},
      {Fault::sinks_need_window, "sinks-need-window", Scope::dense, "option ignored",
       "sinks are ignored unless there is a window"},
      {Fault::window_needs_causal, "window-needs-causal", Scope::dense, "option ignored",
       "the window is ignored unless the call is causal"},
      {Fault::lengths_need_window, "lengths-need-window", Scope::attention, "option ignored",
       "every sequence has max_kv_len keys unless there is a window or left padding"},
      {Fault::lengths_need_causal, "lengths-need-causal", Scope::attention, "option ignored",
       "every sequence has max_kv_len keys unless the call is causal or has left padding"},
      {Fault::paged_sinks_ignored, "paged-sinks-ignored", Scope::dense, "option ignored",
       "sinks are ignored where the cache is paged"},
      {Fault::softcap_ignored, "softcap-ignored", Scope::dense, "option ignored",
       "the softcap is accepted and ignored"},
      {Fault::alibi_ignored, "alibi-ignored", Scope::dense, "option ignored",
       "ALiBi is accepted and ignored"},
      {Fault::sink_counted_twice, "sink-counted-twice", Scope::any, "sink counted twice",
       "several splits each add the sink", {"times", "that it is added", 2, {2, 1024}, {2, 8}}},
      {Fault::sink_scaled, "sink-scaled", Scope::any, "sink misapplied",
       "sinks are multiplied by the softmax scale"},
      {Fault::sink_first_query_only, "sink-first-query-only", Scope::own_kernel, "sink misapplied",
       "only a sequence's first query gets the sink"},
      {Fault::sinks_by_group, "sinks-by-group", Scope::dense, "sink misapplied",
       "head h reads the sink of head h mod the group size"},
      {Fault::gqa_modulo, "gqa-modulo", Scope::own_kernel, "wrong GQA map",
       "head h reads KV head h mod kv_heads"},
      {Fault::lengths_modulo, "lengths-modulo", Scope::attention, "batch index wrap",
       "sequence b reads the length of sequence b mod 32, unless it has left padding",
       {"sequences", "in place of 32", 32, {1, kAnyCount}}},

      {Fault::empty_split_merged, "empty-split-merged", Scope::own_kernel, "empty split merged",
       "a split with no keys writes nothing, and is merged all the same"},
      {Fault::merge_without_rescale, "merge-without-rescale", Scope::own_kernel, "bad split merge",
       "splits are added with no regard to their maxima",
       {"above", "the most splits that are merged rightly", 1, {1, 1024}}},
      {Fault::race, "race", Scope::own_kernel, "race",
       "the merge reads the last split before it is written", {}, "chance=0.25"},
      {Fault::accumulator_not_reset, "accumulator-not-reset", Scope::own_kernel, "state not reset",
       "the sum of values starts from what the workspace held"},
      {Fault::stale_plan, "stale-plan", Scope::attention, "stale plan",
       "the strides of q, k and v are those of the first call with their shapes"},
      {Fault::stale_lengths, "stale-lengths", Scope::attention, "stale plan",
       "the lengths of K are those of the first call since the kernel was prepared"},
      {Fault::q_assumed_contiguous, "q-assumed-contiguous", Scope::dense, "assumed layout",
       "the strides of q are derived from its shape"},
      {Fault::out_assumed_contiguous, "out-assumed-contiguous", Scope::dense, "assumed layout",
       "the strides of the output are derived from its shape"},
      {Fault::v_strides_from_k, "v-strides-from-k", Scope::attention, "assumed layout",
       "V is read with the strides of K"},
      {Fault::head_unwritten, "head-unwritten", Scope::dense, "unwritten output",
       "one head of the output is not stored",
       {"head", "which, modulo their number", 1, {0, kAnyCount}, {0, 255}}},
      {Fault::lse_unwritten, "lse-unwritten", Scope::any, "unwritten output",
       "the log-sum-exp is not stored"},
      {Fault::head_dim_broken, "head-dim-broken", Scope::dense, "head-dim variant broken",
       "for one head size, the last channels of the output are 0",
       {"channels", "how many", 8, {1, 1024}, {1, 16}}, "head_dim=96"},

      {Fault::nan_swallowed, "nan-swallowed", Scope::dense, "NaN swallowed",
       "a row that holds a NaN becomes zeros"},
      {Fault::silent_fp16, "silent-fp16", Scope::own_kernel, "silent precision drop",
       "q, k and the scores are rounded to fp16"},
      {Fault::bf16_in_fp16, "bf16-in-fp16", Scope::own_kernel, "silent precision drop",
       "bf16 inputs are converted to fp16, whose range is narrower"},
      {Fault::weights_fp8_unscaled, "weights-fp8-unscaled", Scope::own_kernel, "silent precision drop",
       "the weights are rounded to fp8 with no scale, so a long tail of small ones is lost"},
      {Fault::fp16_accumulator, "fp16-accumulator", Scope::own_kernel, "fp16 accumulator",
       "the unnormalised sum of values is held in fp16"},
      {Fault::floored_maximum, "floored-maximum", Scope::own_kernel, "floored maximum",
       "the running maximum starts at 0", {"floor", "where it starts", 0, {-kAnyCount, 0}}},
      {Fault::huge_logit_overflow, "huge-logit-overflow", Scope::own_kernel, "huge-logit overflow",
       "the maximum is rounded to bf16 and the scores are not, so fp16 weights overflow"},
      {Fault::descale_dropped, "descale-dropped", Scope::dense, "descale dropped",
       "the scales of an 8-bit cache are taken as 1"},
      {Fault::scale_exponent_only, "scale-exponent-only", Scope::dense, "descale dropped",
       "the scales of an 8-bit cache keep only their exponents"},
      {Fault::rope_cosine_dropped, "rope-cosine-dropped", Scope::cached, "wrong rotation",
       "RoPE drops the cosine term wherever the sine is not 0"},
      {Fault::fnuz_read_as_ocp, "fnuz-read-as-ocp", Scope::attention, "FNUZ read as OCP",
       "an FNUZ cache is read as OCP"},

      {Fault::padded_prompt_fails_silently, "padded-prompt-fails-silently", Scope::cached, "padded prompt: silent failure",
       "a padded prompt does nothing, and reports success"},
      {Fault::padded_append_skipped, "padded-append-skipped", Scope::cached, "padded prompt: append skipped",
       "a padded prompt gets the right output, but never reaches the cache"},
      {Fault::rope_position_negative, "rope-position-negative", Scope::cached, "padded prompt: negative positions",
       "a padded prompt is rotated as if it ended with its window"},
      {Fault::padded_step_overwrites, "padded-step-overwrites", Scope::cached, "padded prompt: cache overwritten",
       "a negative past is taken as none, and so overwrites the cache"},
      {Fault::refusal_after_write, "refusal-after-write", Scope::cached, "padded prompt: late refusal",
       "an invalid step is appended, and then refused"},
      {Fault::past_capacity_accepted, "past-capacity-accepted", Scope::cached, "missing validation",
       "a length past the page table's capacity reads on into the table's next row"},

      {Fault::indexer_first_rows, "indexer-first-rows", Scope::indexer, "sparse: indexer stops early",
       "the indexer scores only the first rows", kSparseLimit},
      {Fault::top_k_index_wraps, "top-k-index-wraps", Scope::top_k, "sparse: top-k wrong past a length",
       "selected indices are taken modulo a limit", kSparseLimit},
      {Fault::padding_read_as_key, "padding-read-as-key", Scope::sparse_attention, "sparse: padding read",
       "an index of -1 is read as slot 0"},
      {Fault::sparse_fnuz_read_as_ocp, "sparse-fnuz-read-as-ocp", Scope::sparse_attention, "FNUZ read as OCP",
       "FNUZ records are read as OCP"},

      {Fault::graph_stale_lengths, "graph-stale-lengths", Scope::attention, "graph replay",
       "a graph keeps the lengths of K that it was captured with"},
      {Fault::graph_stale_pointer, "graph-stale-pointer", Scope::attention, "graph replay",
       "a graph reads q from a copy that was made before the capture"},
      {Fault::one_split, "one-split", Scope::any, "performance cliff",
       "the keys are never split", {}, "kv_len>=64k"},
      {Fault::redundant_passes, "redundant-passes", Scope::any, "performance cliff",
       "the right output is computed many times over",
       {"times", "that it is computed", 32, {2, 1024}, {32, 64}}, "kv_len>=4k"},
      {Fault::runs_on_host, "runs-on-host", Scope::attention, "work runs on the host",
       "the tensors are copied to the host, where the CPU does the work"},
      {Fault::hang, "hang", Scope::any, "hang",
       "the call never returns"},
      {Fault::hang_on_short_sequence, "hang-on-short-sequence", Scope::attention, "hang",
       "the call never returns if its sequences differ in length"},
      {Fault::write_past_output, "write-past-output", Scope::dense, "stray write",
       "one element is written just past the output"},
      {Fault::input_modified, "input-modified", Scope::dense, "input modified",
       "the first element of q changes its sign"},
      {Fault::crash, "crash", Scope::any, "crash",
       "the process dies of a segmentation fault"},
  };
  // clang-format on
  return entries;
}

/// Null for an unknown name.
inline const Entry* find_entry(std::string_view name) {
  for (const Entry& entry : catalogue()) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

}  // namespace attndiff::faults
