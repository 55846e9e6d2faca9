#pragma once

#include "harness/worker/messages.hpp"
#include "oracles/gpu/oracle_module.hpp"

namespace attndiff {

/// For a build of an oracle that runs on the CPU.
inline constexpr int kUsualHostWave = 64;

/// In the GPU oracle's worker: the part that serves an operator whose rows are no softmax. Failures
/// throw RunFailure, with `too_large` for a lack of memory.
class OperatorOracle {
 public:
  virtual ~OperatorOracle() = default;

  /// `holder` has what the last OutputPieces brought.
  virtual void serve(const Case& c, const OracleRequest& request, OracleModule& holder,
                     OracleReply& reply) = 0;
  virtual void forget() = 0;
};

/// Null if the case's operator has none.
using OperatorOracles = OperatorOracle* (*)(const Case& c, bool on_gpu);

}  // namespace attndiff
