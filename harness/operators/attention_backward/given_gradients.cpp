#include "harness/operators/attention_backward/given_gradients.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "cases/attention_backward/gradient_rows.hpp"
#include "oracles/attention_backward/gradient_oracle.hpp"
#include "oracles/attention_backward/gradient_sample.hpp"

namespace attndiff {
namespace {

/// The call's gradient of an input, if it has one.
OptionalView gradient_view(const attndiff_call& call, Output output, const char* input) {
  OptionalView gradient = find_view(call, kind_of(output).name);
  if (!gradient) return gradient;
  const OptionalView of = find_view(call, input);
  gradient->require(of && is_float(of->format), std::string("go with floating-point ") + input);
  gradient->require(is_float(gradient->format) && gradient->shape == of->shape,
                    "be floating-point " + extents_text(of->shape));
  return gradient;
}

class CallGradients {
 public:
  explicit CallGradients(const GivenOutputs& given)
      : starts_(given.starts), problem_(given.problem) {
    if (given.layout == Layout::paged) throw InputError("a paged cache has no gradient");
    for (const auto& [output, input] : {std::pair{Output::dq, "q"},
                                        {Output::dk, "k"},
                                        {Output::dv, "v"},
                                        {Output::d_sinks, "sinks"},
                                        {Output::d_mask, "mask"}}) {
      if (OptionalView view = gradient_view(given.call, output, input))
        add(output, std::move(*view));
    }
    // V has a gradient of its own, even where it is a view of K.
    problem_.inputs.key_only_channels = 0;
  }

  const Problem& problem() const { return problem_; }

  /// Sinks are often parameters of another dtype, which must not widen the budget of the others.
  std::optional<Problem> coarser_problem_of_sinks() const {
    if (!problem_.d_sinks) return std::nullopt;
    Problem coarser = problem_;
    coarser.dtype = views_.at(Output::d_sinks).format;
    if (unit_roundoff(coarser.dtype) <= unit_roundoff(problem_.dtype)) return std::nullopt;
    return coarser;
  }

  void read(const RowId& id, std::span<float> channels) const {
    const TensorView& view = views_.at(id.output);
    if (id.output == Output::d_sinks) {
      channels[0] = view.value(id.head);
      return;
    }
    Slot at{id.sequence, id.query};
    if (id.output != Output::d_mask) {
      const SequenceStarts& starts = starts_[id.sequence];
      at = id.output == Output::dq ? starts.query : starts.key;
      at.slot += id.query;
    }
    for (int64_t c = 0; c < std::ssize(channels); ++c)
      channels[c] = view.value(at.outer, id.head, at.slot, c);
  }

 private:
  void add(Output output, TensorView view) {
    if (output == Output::d_mask) {
      view.require(view.shape[3] >= problem_.longest().kv, "have an entry for each key");
      int spanned = 0;
      for (int i = 0; i < 3; ++i) spanned |= view.shape[i] > 1 ? 1 << i : 0;
      problem_.d_mask = true;
      problem_.inputs.tensor_mask.shape = static_cast<MaskShape>(spanned);
      problem_.inputs.tensor_mask.format = view.format;
    } else if (output == Output::d_sinks) {
      problem_.d_sinks = true;
    } else if (unit_roundoff(view.format) > unit_roundoff(problem_.dtype)) {
      problem_.dtype = view.format;
    }
    views_.emplace(output, std::move(view));
  }

  std::span<const SequenceStarts> starts_;
  Problem problem_;
  std::map<Output, TensorView> views_;
};

}  // namespace

GivenFindings judge_given_gradients(const GivenOutputs& given) {
  const CallGradients gradients(given);
  const Problem& problem = gradients.problem();
  const std::vector<RowId> rows = share_of_gradients(problem, given.forward_rows);
  GradientTruth truth = gradient_oracle(problem, given.rounding, rows, given.inputs);
  if (const std::optional<Problem> coarser = gradients.coarser_problem_of_sinks()) {
    const auto of_sinks = std::ranges::equal_range(rows, Output::d_sinks, {}, &RowId::output);
    std::ranges::copy(gradient_oracle(*coarser, given.rounding, of_sinks, given.inputs).budgets,
                      truth.budgets.begin() + (of_sinks.begin() - rows.begin()));
  }
  GivenFindings found;
  for (const GradientRows& gradient : gradients_of(problem)) {
    std::vector<float> actual(gradient.channels);
    for (int64_t number = 0; number < gradient.count(); ++number) {
      const RowId row = gradient.row_at(number);
      gradients.read(row, actual);
      if (!std::ranges::all_of(actual, [](float value) { return std::isfinite(value); }))
        found.not_finite.add(row);
    }
    ErrorTally errors;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].output != gradient.output) continue;
      gradients.read(rows[i], actual);
      truth.judge(i, rows[i], actual, errors);
    }
    found.judged.rows += gradient.count();
    found.judged.errors.merge(errors);
    found.judged.outputs.push_back({gradient.output, errors});
  }
  return found;
}

}  // namespace attndiff
