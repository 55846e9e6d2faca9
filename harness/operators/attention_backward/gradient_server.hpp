#pragma once

#include "harness/worker/operator_oracle.hpp"

namespace attndiff {

/// The worker's side of the GPU oracle of gradients. A request is about the tensor that its rows
/// name. For a gradient, the reply's truth has the GradientStats and then the channels of each row,
/// and its errors are of every row. For Output::out, its truth has each query's QueryTerms.
OperatorOracle& gradient_server(bool on_gpu);

}  // namespace attndiff
