#pragma once

#include "cases/problem.hpp"
#include "harness/worker/call.hpp"

namespace attndiff {

/// Adds what "attention" and "cached_attention" share: each option that the case asks for, and no
/// other. The problem must live until the call's arena is committed.
void add_options(Call& call, const Case& c, const Problem& problem);

/// Gives the tensors among those the values of another problem.
void replace_options(const Call& call, const Problem& problem);

}  // namespace attndiff
