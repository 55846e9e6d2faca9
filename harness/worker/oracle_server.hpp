#pragma once

#include <map>
#include <memory>
#include <optional>

#include "harness/worker/device_inputs.hpp"
#include "harness/worker/messages.hpp"
#include "harness/worker/operator_oracle.hpp"
#include "harness/worker/shared_window.hpp"
#include "oracles/gpu/oracle_module.hpp"

namespace attndiff {

/// The worker's side of the GPU oracle. Such a worker holds no implementation, so no kernel under
/// test can reach the truth.
class OracleServer {
 public:
  explicit OracleServer(OperatorOracles operator_oracles) : operator_oracles_(operator_oracles) {}

  /// Nothing if the message is not for the oracle.
  std::optional<OracleReply> answer(const Message& message);

 private:
  struct Solved {
    Problem problem;
    int64_t tiled_rows;
    bool with_octaves;
    std::vector<RowTile> tiles;
    int64_t rows_after_screen;
    std::vector<RowId> audited;              // if it is screened
    std::unique_ptr<DeviceInputs> stored{};  // likewise

    int64_t number_of(const RowId& row) const {
      return index_in(tiles, problem.group(), row).value();
    }
  };

  void load(const OracleLoad& request, OracleReply& reply);
  void take(const OutputPiece& piece);
  void forget();
  const Solved& solve(const Case& c, const OracleRequest& request, bool with_octaves);
  void serve(const OracleRequest& request, OracleReply& reply);
  std::vector<float> output_row(const Solved& solved, const RowId& row, bool with_lse) const;

  OperatorOracles operator_oracles_;
  OperatorOracle* operator_oracle_ = nullptr;  // the last that served
  OracleModule* module_ = nullptr;
  bool on_gpu_ = false;
  SharedWindow window_;
  uint64_t problem_id_ = 0;
  std::map<int64_t, Solved> solved_;  // by index within that problem
};

}  // namespace attndiff
