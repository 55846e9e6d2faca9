#pragma once

#include "cases/problem.hpp"
#include "harness/worker/call.hpp"

namespace attndiff {

/// Adds the scale, and the slopes and sinks if the problem has them. It must live until the call's
/// arena is committed.
inline void add_side_inputs(Call& call, const Problem& problem) {
  call.add_real("scale", problem.scale);
  if (!problem.alibi_slopes.empty())
    call.add_input("alibi_slopes", Format::fp32, {problem.heads}, problem.alibi_slopes.data());
  if (!problem.sinks.empty())
    call.add_input("sinks", Format::fp32, {problem.heads}, problem.sinks.data());
}

/// Gives the tensors among those the values of another problem.
inline void replace_side_inputs(const Call& call, const Problem& problem) {
  call.replace("alibi_slopes", problem.alibi_slopes.data());
  call.replace("sinks", problem.sinks.data());
}

}  // namespace attndiff
