#include "harness/audit/call/call_gradients.hpp"

#include <map>

#include "harness/audit/call/call_source.hpp"
#include "harness/operators/table.hpp"

namespace attndiff::audit {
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
  CallGradients(const attndiff_call& call, const CallValues& values)
      : values_(values), problem_(values.problem) {
    if (values.layout == Layout::paged) throw InputError("a paged cache has no gradient");
    for (const auto& [output, input] : {std::pair{Output::dq, "q"},
                                        {Output::dk, "k"},
                                        {Output::dv, "v"},
                                        {Output::d_sinks, "sinks"},
                                        {Output::d_mask, "mask"}}) {
      if (OptionalView view = gradient_view(call, output, input)) add(output, std::move(*view));
    }
    // V has a gradient of its own, even where it is a view of K.
    problem_.inputs.key_only_channels = 0;
  }

  const Problem& problem() const { return problem_; }

  void read(const RowId& id, std::span<float> channels) const {
    const TensorView& view = views_.at(id.output);
    if (id.output == Output::d_sinks) {
      channels[0] = view.value(id.head);
      return;
    }
    Slot at{id.sequence, id.query};
    if (id.output != Output::d_mask) {
      const SequenceStarts& starts = values_.starts[id.sequence];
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
    } else if (unit_roundoff(view.format) > unit_roundoff(problem_.dtype)) {
      problem_.dtype = view.format;
    }
    problem_.d_sinks = problem_.d_sinks || output == Output::d_sinks;
    views_.emplace(output, std::move(view));
  }

  const CallValues& values_;
  Problem problem_;
  std::map<Output, TensorView> views_;
};

}  // namespace

CallVerdict judge_gradients_of(const attndiff_call& call, const CallValues& values,
                               int64_t forward_rows, const Rounding& rounding) {
  const CallGradients given(call, values);
  const Problem& problem = given.problem();
  std::atomic<bool> saw_bad_input = has_bad_options(problem);
  const auto read_row = [&](const RowId& row, std::span<float> out) { given.read(row, out); };
  const GivenFindings found =
      judge_given("attention_backward",
                  {problem, source_of(values, saw_bad_input), read_row, forward_rows, rounding});
  CallVerdict verdict{.has_bad_inputs = saw_bad_input};
  if (saw_bad_input) {
    verdict.result.add_remark(kFiniteInputsCheck, Verdict::inconclusive,
                              "the inputs hold NaN or infinity already", {});
    return verdict;
  }
  Evidence evidence;
  evidence.not_finite = found.not_finite;
  evidence.measured.rows_total = found.judged.rows;
  evidence.measured.errors = found.judged.errors;
  evidence.measured.outputs = found.judged.outputs;
  verdict.result = result_of(std::move(evidence), rounding);
  return verdict;
}

}  // namespace attndiff::audit
