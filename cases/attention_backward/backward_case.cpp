#include "cases/attention_backward/backward_case.hpp"

#include "cases/attention/attention_case.hpp"

namespace attndiff {
namespace {

/// A needle's and a telescope's weights do not move with the scores, so dQ and dK would be zero.
constexpr std::array kGradientGenerators = {
    Generator::normal, Generator::sieve, Generator::peaked, Generator::offset,   Generator::outlier,
    Generator::ramp,   Generator::wide,  Generator::steep,  Generator::long_tail};

}  // namespace

std::optional<CaseFault> find_backward_fault(const Case& c) {
  if (c.layout == Layout::paged)
    return CaseFault{{"layout", "operator"}, "the operator attention-backward takes no pages"};
  if (std::optional<CaseFault> fault = find_inputs_fault(c, kGradientGenerators)) return fault;
  return find_attention_fault(c);
}

/// A kernel without atomics takes seven products, and the true output two more, where the forward
/// pass takes two.
double backward_cost(const Case& c) {
  return 4.5 * attention_cost(c);
}

/// It holds the weights and their gradients, and a gradient beside each tensor.
NaiveElements backward_elements(const Case& c) {
  const NaiveElements forward = attention_elements(c);
  return {2 * forward.scores, 2 * forward.tensors};
}

Problem backward_problem(const Case& c) {
  return softmax_problem(normalised(c));
}

}  // namespace attndiff
