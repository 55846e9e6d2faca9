#include "cases/cached_attention/cached_case.hpp"

#include <algorithm>
#include "cases/layouts/kv_pool.hpp"

namespace attndiff {

std::optional<CaseFault> find_cached_fault(const Case& c) {
  if (c.layout == Layout::left_padded || c.layout == Layout::packed) {
    return CaseFault{{"layout", "operator"},
                     "a cache that is appended to is dense, right-padded or paged"};
  }
  if (lengths_of(c) == Lengths::mixed)
    return CaseFault{{"lengths", "operator"}, "a batch of prompts has no decodes to mix in"};
  if (c.refuse == Refusal::one_empty && c.batch == 1)
    return CaseFault{{"refuse", "batch"}, "one-empty needs another sequence, which is valid"};
  if (std::optional<CaseFault> fault = find_written_cache_fault(c)) return fault;
  const int64_t rotated = c.rope_dim == kUnset ? c.head_dim : c.rope_dim;
  if (c.rope != Rope::none && (rotated % 2 != 0 || rotated > c.head_dim)) {
    return CaseFault{{"rope_dim", "head_dim"}, "rope_dim must be even, and at most head_dim"};
  }
  if (c.prompt_window != kUnset && c.prompt_window < c.kv_len) {
    return CaseFault{{"prompt_window", "kv_len"}, "the prompt (kv_len) must fit in prompt_window"};
  }
  // With no padding, the total is all that is wrong with that step.
  const bool needs_no_window =
      c.refuse == Refusal::total_is_capacity && c.prompt_window == kUnset && c.decodes > 0;
  if (c.refuse != Refusal::none && !needs_no_window && c.prompt_window < c.kv_len + 2) {
    return CaseFault{{"refuse", "prompt_window"},
                     "refuse needs a prompt_window of at least kv_len + 2"};
  }
  return std::nullopt;
}

double cached_cost(const Case& c) {
  // Each step is judged after those before it are run again.
  return softmax_cost(c, std::max(c.kv_len, c.prompt_window), 2 + c.chunks + c.decodes);
}

NaiveElements cached_elements(const Case& c) {
  return softmax_elements(c, std::max({query_length(c), c.kv_len, c.prompt_window}));
}

std::vector<Problem> steps_on_cache(const Case& c) {
  Case prompts = c;
  prompts.q_len = kUnset;
  Problem problem = softmax_problem(prompts);
  const std::vector<SequenceLengths> prompt = problem.sequences;
  std::ranges::fill(problem.sequences, SequenceLengths{0, 0});
  std::vector<Problem> steps;
  const auto add = [&](Step::Kind kind, int64_t tokens) {
    for (size_t i = 0; i < prompt.size(); ++i) {
      problem.sequences[i].q = kind == Step::Kind::prompt ? prompt[i].q : tokens;
      problem.sequences[i].kv += problem.sequences[i].q;
    }
    problem.step = {kind, std::ssize(steps)};
    steps.push_back(problem);
    problem.inputs.step += kind == Step::Kind::refusal ? 0 : 1;
  };
  const bool refused_after_prompt = c.refuse == Refusal::padded_after_past;
  if (c.refuse != Refusal::none && !refused_after_prompt) add(Step::Kind::refusal, 0);
  add(Step::Kind::prompt, 0);
  if (refused_after_prompt) add(Step::Kind::refusal, 0);
  for (int64_t i = 0; i < c.chunks; ++i) add(Step::Kind::chunk, query_length(c));
  for (int64_t i = 0; i < c.decodes; ++i) add(Step::Kind::decode, 1);
  return steps;
}

}  // namespace attndiff
