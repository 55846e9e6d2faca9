#pragma once

#include <algorithm>
#include <bit>
#include <limits>
#include <type_traits>

#include "harness/operators/sparse/stage_rig.hpp"

namespace attndiff {

/// What a pass over one query's output found.
struct QueryScan {
  uint64_t hash = 0;
  RowSpan unwritten;
  RowSpan not_finite;
  /// How far it is from the closed form, if there is one. Infinite if a value is not finite.
  double suspicion = 0;

  template <typename T>
  void add(const RowId& row, std::span<const T> values) {
    using Bits = std::conditional_t<sizeof(T) == sizeof kPoison, uint16_t, uint32_t>;
    uint64_t sum = 0;
    int32_t poisoned = 0;
    int32_t broken = 0;
    for (int32_t i = 0; i < std::ssize(values); ++i) {
      const auto bits = std::bit_cast<Bits>(values[i]);
      sum += hash_channel(uint64_t{bits} << 32, i);
      poisoned += bits == static_cast<Bits>(kPoison * 0x10001U) ? 1 : 0;
      broken += (bits_of(to_float(values[i])) & 0x7F800000U) == 0x7F800000U ? 1 : 0;
    }
    hash = hash_at(hash, sum);
    if (poisoned > 0) unwritten.add(row);
    if (broken > poisoned) not_finite.add(row);
    if (broken > 0) suspect(std::numeric_limits<double>::infinity());
  }

  void suspect(double error) { suspicion = error > suspicion ? error : suspicion; }
};

inline std::vector<uint64_t> hashes_of(const std::vector<QueryScan>& scans) {
  std::vector<uint64_t> hashes(scans.size());
  std::ranges::transform(scans, hashes.begin(), &QueryScan::hash);
  return hashes;
}

/// Adds the scans' faults to the reply. Returns the tokens to send back: those asked for, and the
/// most suspect.
inline std::vector<int64_t> report_scans(const SparseProblem& problem,
                                         const std::vector<QueryScan>& scans,
                                         const RunRequest& request, RunReply& reply) {
  for (const QueryScan& scan : scans) {
    reply.scan.unwritten.merge(scan.unwritten);
    reply.scan.not_finite.merge(scan.not_finite);
  }
  std::vector<int64_t> tokens;
  for (const RowId& row : request.rows) tokens.push_back(problem.token_of(row));
  const auto worst = std::ranges::max_element(scans, {}, &QueryScan::suspicion);
  const int64_t token = worst - scans.begin();
  if (worst->suspicion > 0 && std::ranges::count(tokens, token) == 0) tokens.push_back(token);
  return tokens;
}

}  // namespace attndiff
