#pragma once

#include "harness/operators/given_outputs.hpp"

namespace attndiff {

GivenFindings judge_given_gradients(const GivenOutputs& given);

}  // namespace attndiff
