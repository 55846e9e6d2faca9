#include "harness/selftest/probes.hpp"

#include "cases/axis.hpp"
#include "cases/text.hpp"
#include "harness/config/implementation_config.hpp"

namespace attndiff::selftest {
namespace {

std::string at_length(std::string text, int64_t length) {
  text = replaced(std::move(text), "$length", std::to_string(length));
  text = replaced(std::move(text), "$half", std::to_string(length / 2));
  text = replaced(std::move(text), "$less", std::to_string(length - 1));
  return replaced(std::move(text), "$more", std::to_string(length + 8));
}

/// A small case, placed in its pool from the offset 2^32, or from 2^31. A page has 512 bytes.
Probe high_in_pool(const char* fault, bool small, bool from_half = false) {
  const int bits = small ? 22 : 32;
  const int64_t first_page = (int64_t{1} << (bits - (from_half ? 1 : 0))) / 512;
  return {.fault = fault,
          .axes = "kv_dtype=int8 layout=paged first_page=" + std::to_string(first_page),
          .options = "bits=" + std::to_string(bits),
          .takes_gigabytes = !small,
          .needs_large_case = true};
}

/// A prompt of that length is affordable only with a window.
Probe on_padded_prompt(const char* fault, const std::string& axes) {
  return {fault, "operator=cached-attention heads=1 window=16 prompt_window=$more " + axes};
}

Probe cliff(const char* fault, const char* axes, const std::string& options = "") {
  return {.fault = fault,
          .axes = axes,
          .options = "kv_len>=$length" + options,
          .symptom = Verdict::slow,
          .earlier = "kv_len=$less"};
}

Probe in_large_cases(Probe probe) {
  probe.needs_large_case = true;
  return probe;
}

Probe on_gpu_only(Probe probe, int64_t least_keys = 0) {
  probe.needs_gpu = true;
  probe.least_keys = least_keys;
  return probe;
}

}  // namespace

std::string Probe::implementation(int64_t length) const {
  return "seeded:" + fault + (options.empty() ? "" : "," + at_length(options, length));
}

Case Probe::case_at(int64_t length, const std::string& generator,
                    const std::string& changes) const {
  const bool sparse = axes.find("operator=") != std::string::npos &&
                      axes.find("operator=cached") == std::string::npos;
  const std::string base = sparse ? "heads=2" : "heads=2 kv_heads=1 head_dim=32";
  Case c;
  c.kv_len = length + extra_keys;
  const std::string text = join({base, "dtype=bf16 inputs=" + generator, axes, changes}, " ");
  for (const std::string& assignment : split(at_length(text, length), " ")) {
    const auto [name, value] = split_assignment(assignment);
    const Axis& axis = axis_named(name);
    axis.set_in(c, parse_value(axis, value));
  }
  return normalised(c);
}

std::vector<Probe> all_probes(bool small, bool on_gpu) {
  const std::string empty_rows = "q_len=2 mask=boolean masked_rows=true";
  return {
      {"lost-key"},
      {"key-skipped"},
      {"key-counted-twice"},
      {"page-lost", "layout=paged"},
      {"page-misaddressed", "layout=paged"},
      {"stale-k-tile"},
      {"stale-v-tile"},
      {"last-split-lost"},
      {"zero-output"},
      {"wrong-scale"},
      in_large_cases({"inner-row-spoiled", "q_len=16", "", "q_len>=16"}),

      high_in_pool("u32-offset-wrap", small),
      high_in_pool("i32-offset-overflow", small, true),
      high_in_pool("pool-size-wrap", small),
      high_in_pool("lost-address-carry", small),
      {"narrow-page-id", small ? "layout=paged first_page=256" : "layout=paged first_page=64k", "",
       small ? "bits=8" : ""},
      {"stale-page-index", "layout=paged"},
      in_large_cases({"grid-limit", small ? "heads=256 window=16" : "heads=64k window=16", "",
                      small ? "limit=255" : ""}),

      {.fault = "unmasked-tail", .inputs = "telescope-low", .extra_keys = 1},
      {"masked-leading-tile", "q_len=16 window=56"},
      {"empty-row-nan", empty_rows},
      {"finite-mask-constant", empty_rows},
      {.fault = "read-past-length", .axes = "layout=right-padded", .extra_keys = 1},
      {"cap-after-mask", "q_len=2 softcap=30", "telescope-low"},
      {.fault = "causal-loop-bound", .axes = "q_len=2", .extra_keys = 1},
      {"window-too-wide", "window=$half"},
      {"window-too-narrow", "window=$half"},
      {"wrong-causal-anchor", "q_len=2"},
      {"one-sided-window", "q_len=3 causal=false window=$half window_right=1"},
      {.fault = "mask-assumed-dense", .axes = "q_len=2 mask=boolean", .extra_keys = 1},
      {"mask-dtype-confused", "mask=additive mask_dtype=fp32"},
      {"finite-mask-ignored", "q_len=2 mask=additive"},

      {"sinks-ignored", "sinks=true"},
      {"sinks-need-window", "sinks=true"},
      {"window-needs-causal", "causal=false window=$half"},
      {"lengths-need-window", "batch=2 layout=right-padded"},
      {"lengths-need-causal", "batch=2 causal=false layout=right-padded"},
      {"paged-sinks-ignored", "sinks=true layout=paged"},
      {"softcap-ignored", "softcap=2"},
      {"alibi-ignored", "alibi=true"},
      {"sink-counted-twice", "sinks=true"},
      {"sink-scaled", "sinks=true"},
      {"sink-first-query-only", "q_len=2 sinks=true"},
      {"sinks-by-group", "heads=4 kv_heads=2 sinks=true"},
      {"gqa-modulo", "heads=4 kv_heads=2"},
      {"lengths-modulo", "batch=3 layout=right-padded", "", "sequences=2"},

      {"empty-split-merged", "window=128 splits=7"},
      {"merge-without-rescale"},
      {.fault = "race", .options = "seed=1", .repeat = 32},
      {"accumulator-not-reset"},
      {.fault = "stale-plan", .axes = "kv_heads=2 k_order=bshd", .earlier = "k_order=bhsd"},
      {"stale-lengths", "batch=2 layout=paged"},
      {"q-assumed-contiguous", "q_len=2 q_order=bshd"},
      {"out-assumed-contiguous", "row_gap=8"},
      {"v-strides-from-k", "kv_heads=2 v_order=bshd"},
      {"head-unwritten"},
      {"lse-unwritten", "lse=true"},
      {"head-dim-broken", "head_dim=96"},

      {"nan-swallowed", "nan=q"},
      {"silent-fp16", "dtype=fp32", "wide"},
      {"bf16-in-fp16", "", "wide"},
      {"weights-fp8-unscaled", "dtype=fp16"},
      {"fp16-accumulator", "dtype=fp16", "offset"},
      {"floored-maximum", "", "telescope-low"},
      {"huge-logit-overflow", "q_len=2 scale=100", "peaked"},
      {"descale-dropped", "kv_dtype=fp8-e4m3"},
      {"scale-exponent-only", "kv_dtype=fp8-e4m3"},
      {"rope-cosine-dropped", "operator=cached-attention heads=1 window=16 rope=half"},
      {"fnuz-read-as-ocp", "kv_dtype=fp8-e4m3-fnuz"},

      on_padded_prompt("padded-prompt-fails-silently", ""),
      on_padded_prompt("padded-append-skipped", ""),
      on_padded_prompt("rope-position-negative", "rope=half"),
      on_padded_prompt("padded-step-overwrites", "refuse=padded-after-past"),
      on_padded_prompt("refusal-after-write", "refuse=padded-after-past"),
      on_padded_prompt("past-capacity-accepted", "layout=paged refuse=past-capacity"),

      {"indexer-first-rows", "operator=indexer index_heads=4 index_dim=32", "", "limit=512"},
      {"top-k-index-wraps", "operator=top-k", "", "limit=512"},
      {"padding-read-as-key", "operator=sparse-attention top_k=128 holes=true"},
      {"sparse-fnuz-read-as-ocp", "operator=sparse-attention top_k=128 cache_fp8=fnuz"},

      on_gpu_only({"graph-stale-lengths", "layout=paged mode=graph"}),
      on_gpu_only({"graph-stale-pointer", "mode=graph"}),
      // Its usual trigger starts here. Two cores gain too little from splits to make a cliff.
      on_gpu_only(cliff("one-split", "head_dim=128 dtype=fp32"), 64 << 10),
      cliff("redundant-passes", "window=512", on_gpu ? ",times=1k" : ",times=64"),
      on_gpu_only({.fault = "runs-on-host",
                   .axes = "q_len=512 heads=64 window=1k",
                   .symptom = Verdict::slow}),
      {.fault = "hang", .symptom = Verdict::hang},
      {.fault = "hang-on-short-sequence",
       .axes = "batch=2 layout=packed",
       .symptom = Verdict::hang},
      {"write-past-output"},
      {"input-modified"},
      {.fault = "crash", .symptom = Verdict::crash},
  };
}

}  // namespace attndiff::selftest
