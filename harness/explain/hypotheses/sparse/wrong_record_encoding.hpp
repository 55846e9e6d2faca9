#pragma once

#include <cmath>

#include "harness/explain/hypotheses/sparse/sparse_sample.hpp"
#include "numeric/byte_formats.hpp"

namespace attndiff::explain {

/// A byte that is finite in both encodings means twice as much in OCP as in FNUZ. But the largest
/// of FNUZ is NaN in OCP, and the negative zero of OCP is NaN in FNUZ.
inline void misread_record(const SparseProblem& problem, const CacheRow& row, bool is_fnuz,
                           double* values) {
  const MlaRecord record(problem, row);
  const Format read_as = is_fnuz ? Format::e4m3 : Format::e4m3_fnuz;
  for (int32_t c = 0; c < problem.latent_channels(); ++c) {
    const bool is_nan = std::isnan(decode_byte(read_as, record.code(c)));
    values[c] = is_nan ? kNotANumber : values[c] * (is_fnuz ? 2 : 0.5);
  }
}

inline Guess records_misread(const std::string& caches, bool in_selected, bool in_window,
                             Format stored) {
  const bool is_fnuz = stored == Format::e4m3_fnuz;
  return altered(
      (is_fnuz ? "FNUZ records are read as OCP in " : "OCP records are read as FNUZ in ") + caches,
      [=](Model& m) {
        m.source.read = [=, &call = *selected_keys(m.sample), read = m.source.read](
                            Role role, int64_t sequence, int64_t head, int64_t position,
                            double* out) {
          read(role, sequence, head, position, out);
          if (role == Role::q) return;
          const CacheRow& key = call.queries[sequence].keys[position];
          const bool is_window = key.cache == Cache::window;
          const Format format = is_window ? call.problem.window_format : call.problem.cache_format;
          if (format == stored && (is_window ? in_window : in_selected))
            misread_record(call.problem, key, is_fnuz, out);
        };
      });
}

inline Guesses wrong_record_encoding(const Sample& s, size_t /*row*/) {
  Guesses guesses;
  if (selected_keys(s) == nullptr) return guesses;
  for (const Format stored : {Format::e4m3_fnuz, Format::e4m3}) {
    guesses.push_back(records_misread("every cache that holds them", true, true, stored));
    guesses.push_back(
        records_misread("the cache that rows are selected from", true, false, stored));
    guesses.push_back(records_misread("the window's cache", false, true, stored));
  }
  return guesses;
}

inline constexpr Hypothesis kWrongRecordEncoding{"wrong-record-encoding", wrong_record_encoding};

}  // namespace attndiff::explain
