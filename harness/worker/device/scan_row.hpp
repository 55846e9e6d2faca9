// What is done with each real row of an output, on the host or on a device.
#pragma once

#include "harness/worker/device/pack_job.hpp"
#include "harness/worker/device/poison.hpp"
#include "harness/worker/device/scan_job.hpp"
#include "harness/worker/output_scan.hpp"
#include "oracles/judge_row.hpp"
#include "oracles/softmax/telescope_row.hpp"

namespace attndiff {

inline constexpr uint32_t kFloatPoison = kPoison * 0x10001U;

struct RowContent {
  uint64_t hash = 0;
  int32_t poisoned = 0;
  int32_t not_finite = 0;
};

/// `Bits` is as wide as an element, and `exponent` masks that of its format.
template <typename Bits>
ATTNDIFF_HOST_DEVICE RowContent read_row(const uint8_t* row, int32_t channels, uint64_t key,
                                         uint32_t exponent) {
  RowContent content;
  for (int32_t c = 0; c < channels; ++c) {
    const uint32_t bits = reinterpret_cast<const Bits*>(row)[c];
    content.hash += hash_channel(key ^ (uint64_t{bits} << 32), c);
    content.poisoned += bits == static_cast<Bits>(kFloatPoison) ? 1 : 0;
    content.not_finite += (bits & exponent) == exponent ? 1 : 0;
  }
  return content;
}

/// A byte has no NaN to spare, and one half of the poison is a number. So a pair of channels counts
/// as unwritten if it holds both halves, one of which is NaN, or in FNUZ larger than any true
/// value.
ATTNDIFF_HOST_DEVICE inline RowContent read_fp8_row(const uint8_t* row, int32_t channels,
                                                    uint64_t key, Format format) {
  RowContent content = read_row<uint16_t>(row, channels / 2, key, 0);
  content.not_finite = 0;
  for (int32_t c = 0; c < channels; ++c)
    content.not_finite += std::isnan(decode_byte(format, row[c])) ? 1 : 0;
  return content;
}

ATTNDIFF_HOST_DEVICE inline const NumberedRun& run_holding(const ScanJob& job, int64_t token) {
  const auto starts_in_time = [=](const NumberedRun& run) { return run.tokens_before <= token; };
  return job.runs[last_that(job.runs, starts_in_time)];
}

/// Adds a row to the scan, and returns its own hash. The scan's hash is a sum over rows keyed by
/// logical position, so it is the same in every layout.
template <bool kMayScreen = true>
ATTNDIFF_HOST_DEVICE uint64_t scan_row(const ScanJob& job, int64_t number, OutputScan& scan) {
  const ProblemView& problem = job.problem;
  const auto& [run, tokens_before] = run_holding(job, number / problem.heads);
  const int64_t token = number / problem.heads - tokens_before;
  const RowId row{run.sequence, number % problem.heads, run.position + token};
  const uint8_t* elements = job.out + job.layout.offset(run.outer, row.head, run.slot + token) *
                                          bytes_of(problem.out_format());
  const float* lse =
      job.lse != nullptr ? job.lse + job.lse_index(run.outer, row.head, run.slot + token) : nullptr;

  const uint64_t key = hash_of(0, row.sequence, row.head, row.query);
  const int32_t channels = problem.inputs.v_head_dim;
  const RowContent content =
      problem.out_dtype ? read_fp8_row(elements, channels, key, *problem.out_dtype)
      : problem.dtype == Format::fp32
          ? read_row<uint32_t>(elements, channels, key, 0x7F800000U)
          : read_row<uint16_t>(elements, channels, key,
                               problem.dtype == Format::fp16 ? 0x7C00U : 0x7F80U);
  const uint32_t lse_bits = lse != nullptr ? bits_of(*lse) : 0;

  if (kMayScreen && job.screens) {
    TelescopeRow truth(problem, row);
    judge_row(problem, row, {problem.out_format(), elements, lse, problem.out_scale}, truth,
              truth.stats, job.method, scan.screened);
  }
  if (content.poisoned > 0 || lse_bits == kFloatPoison) scan.unwritten.add(row);
  const NanRule rule = nan_rule(problem, row);
  if (rule == NanRule::required && content.not_finite == 0) scan.nan_lost.add(row);
  // Rows that may hold a NaN stay out of the hashes: no one promises a NaN's bits.
  if (rule != NanRule::forbidden) return 0;
  if (content.not_finite > content.poisoned) scan.not_finite.add(row);
  const uint64_t hash = hash_at(key, content.hash);
  scan.hash += hash;
  scan.first_sequence_hash += row.sequence == 0 ? hash : 0;
  scan.lse_hash += lse != nullptr ? hash_at(key, lse_bits) : 0;
  return hash + lse_bits;
}

}  // namespace attndiff
