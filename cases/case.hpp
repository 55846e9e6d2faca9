#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cases/inputs/input_spec.hpp"
#include "numeric/formats.hpp"

namespace attndiff {

enum class Layout { dense, right_padded, left_padded, packed, paged };
enum class Lengths { automatic, equal, ragged };

/// What `same`, `none` and `auto` are stored as.
inline constexpr int64_t kUnset = 0;

/// One value for each axis of the axis table. Ids leave out the defaults, so these never change.
struct Case {
  int64_t batch = 1;
  int64_t q_len = 1;
  int64_t kv_len = 128;
  int64_t lengths = static_cast<int64_t>(Lengths::automatic);
  int64_t heads = 4;
  int64_t kv_heads = kUnset;
  int64_t head_dim = 64;
  int64_t dtype = static_cast<int64_t>(Format::fp16);
  int64_t kv_dtype = kUnset;
  int64_t causal = 1;
  int64_t window = kUnset;
  int64_t sinks = 0;
  int64_t scale = kUnset;  // the bits of a double
  int64_t inputs = static_cast<int64_t>(Generator::normal);
  int64_t seed = 0;
  int64_t layout = static_cast<int64_t>(Layout::dense);
  int64_t padding = 5;
  int64_t page_size = 16;
  int64_t splits = kUnset;

  bool operator==(const Case&) const = default;
};

inline int64_t query_length(const Case& c) {
  return c.q_len == kUnset ? c.kv_len : c.q_len;
}

inline int64_t kv_head_count(const Case& c) {
  return c.kv_heads == kUnset ? c.heads : c.kv_heads;
}

bool is_ragged(const Case& c);

/// The case with every axis that has no effect put back to its default.
Case normalised(Case c);

/// The non-default axes, as "kv_len=4096 dtype=bf16". It parses back to the same case.
std::string case_text(const Case& c);
Case parse_case(std::string_view text);

/// A hash of case_text().
uint64_t case_id(const Case& c);

/// Equal for cases that differ only in placement and execution, and so have the same true output.
uint64_t problem_id(const Case& c);

struct CaseFault {
  std::vector<std::string_view> axes;  // those involved, the likeliest culprit first
  std::string cause;
};

/// Why the case is impossible or past a limit, if it is.
std::optional<CaseFault> find_fault(const Case& c);

}  // namespace attndiff
