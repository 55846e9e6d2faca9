#pragma once

#include <cmath>
#include <compare>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cases/case.hpp"
#include "cases/outputs.hpp"

namespace attndiff {

struct Activations;

/// One output row: one query of one head, or in an output that goes by key, one key of one KV head.
struct RowId {
  int64_t sequence = 0;
  int64_t head = 0;
  int64_t query = 0;
  Output output = Output::out;

  auto operator<=>(const RowId&) const = default;
};

/// Which call on a cache a problem is.
struct Step {
  enum class Kind { prompt, chunk, decode, refusal };

  Kind kind;
  int64_t number;  // from 0, in the order they are run

  /// "step 2 (decode)"
  std::string label() const;
};

/// What a problem has besides its lists.
struct ProblemScalars {
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_dim = 0;
  int64_t v_head_dim = 0;
  Format dtype = Format::fp32;
  /// An fp8 output stores each value over that scale.
  std::optional<Format> out_dtype;
  float out_scale = 1;
  Mask mask{};
  double scale = 0;
  double softcap = 0;  // 0 for none
  double dropout = 0;  // the probability
  /// Whether these gradients are asked for.
  bool d_sinks = false;
  bool d_mask = false;
  InputSpec inputs{};
  std::shared_ptr<const Activations> activations;  // what `inputs` points into, if anything
  /// The row that holds a NaN. Oracles read the inputs without it.
  std::optional<Token> nan;

  constexpr Format out_format() const { return out_dtype.value_or(dtype); }
};

/// Device code uses it too, with lists that it does not own.
template <template <typename> class List>
struct BasicProblem : ProblemScalars {
  List<SequenceLengths> sequences;
  List<float> sinks;         // one for each query head, or none
  List<float> alibi_slopes;  // likewise

  constexpr int64_t group() const { return heads / kv_heads; }
  constexpr KeyRange keys_of(const RowId& row) const {
    return visible_keys(mask, sequences[row.sequence], row.query);
  }
  /// Minus infinity, which takes no share, without sinks.
  constexpr double sink_of(int64_t head) const {
    return sinks.empty() ? -std::numeric_limits<double>::infinity() : sinks[head];
  }
  constexpr double slope_of(int64_t head) const {
    return alibi_slopes.empty() ? 0 : alibi_slopes[head];
  }
  constexpr double capped(double score) const {
    return softcap > 0 ? softcap * std::tanh(score / softcap) : score;
  }
  constexpr bool has_tensor_mask() const {
    return inputs.tensor_mask.kind != TensorMask::Kind::none;
  }
  /// Telescope inputs, with nothing that weighs the keys of one class differently.
  constexpr bool has_closed_form() const {
    return has_exact_telescope(inputs) && alibi_slopes.empty() && !has_tensor_mask() &&
           dropout == 0;
  }
};

template <typename T>
using OwnedList = std::vector<T>;

/// One call's logical values: all that an oracle may see. For a step on a cache, the keys are what
/// the cache holds afterwards; a step that must be refused has no queries.
struct Problem : BasicProblem<OwnedList> {
  std::optional<Step> step;

  bool is_a(Step::Kind kind) const { return step && step->kind == kind; }
  int64_t row_count() const;
  SequenceLengths longest() const;
};

/// One call with the lengths, heads and options of a normalised case.
Problem softmax_problem(const Case& c);

/// The problems that make up a case: one, or one for each step on a cache, or none if its operator
/// is no softmax over a range of keys. All of them come twice
/// where one telescope query alone reads a KV head, since a query sees only the class that it
/// seeks.
std::vector<Problem> problems_of(const Case& c);

/// The case with only those axes that other contents depend on: the problem's, and a few more.
Case deciding_other_contents(const Case& given);

/// What the same prepared call is given between reruns: tensors of the same shapes, with other
/// values and lengths. A graph's replay keeps its sinks, slopes and scales.
Problem other_contents(const Case& given, Problem problem);

/// Writes one row of Q, K, V or dO, as it is after rounding and quantising.
void read_input(const Problem& problem, Role role, int64_t sequence, int64_t head, int64_t position,
                double* out);

}  // namespace attndiff
