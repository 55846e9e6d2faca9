#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace attndiff {

/// Ways in which an implementation may round more, by design, than a flash kernel does.
enum class Declaration {
  output_truncated,
  split_partials_16bit,
  normalised_weights_fp16,
  scores_16bit,
  scaled_q_rounded,
  q_int8,
  subnormal_weights_flushed,
  weights_fp8,
  fp16_accumulator,
  gradient_sums_16bit,
  dropout_in_16ths,
};

/// In the order of Declaration.
const std::vector<std::string>& declaration_names();

class Rounding {
 public:
  /// Throws InputError for an unknown name.
  void declare(std::string_view name);
  constexpr bool has(Declaration declaration) const {
    return (bits_ >> static_cast<int>(declaration) & 1) != 0;
  }
  /// Whether a budget then reads RowStats::octaves.
  constexpr bool counts_weights() const {
    return has(Declaration::subnormal_weights_flushed) || has(Declaration::weights_fp8);
  }
  std::vector<std::string> names() const;

 private:
  uint32_t bits_ = 0;
};

/// The inverse of Rounding::names().
Rounding rounding_named(const std::vector<std::string>& names);

}  // namespace attndiff
