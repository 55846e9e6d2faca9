// `decomposed`: gather, a library GEMM for the scores, softmax, another for the values, and a sum.
#include <optional>
#include <string>

#include "kernels/builtin/plugin_table.hpp"
#include "kernels/builtin/tiled_target.hpp"
#include "kernels/decomposed/combine.hpp"
#include "kernels/decomposed/gather.hpp"
#include "kernels/decomposed/softmax.hpp"

namespace attndiff::decomposed {
namespace {

/// Roughly how long host execution takes on two cores, if no pass stops early.
double host_seconds(const Plan& plan) {
  // In nanoseconds, from timings of a Release build on x86-64-v3. Good to a factor of two.
  constexpr double kPerPanel = 40000;
  constexpr double kPerGatheredElement = 4;
  constexpr double kPerProduct = 0.1;
  constexpr double kPerScore = 12;

  const double channels = plan.key_channels + plan.value_channels;
  const double per_panel = kPerPanel + (plan.rows + plan.keys) * channels * kPerGatheredElement +
                           plan.rows * plan.keys * (channels * kPerProduct + kPerScore);
  return static_cast<double>(plan.tiles) * static_cast<double>(plan.blocks) * per_panel * 1e-9 / 2;
}

class Decomposed {
 public:
  static constexpr const char* kName = "decomposed";

  /// Tries the library on a common shape, since it may have no kernels at all for this GPU.
  explicit Decomposed(PluginOptions& options) : target_(options) {
    try {
      score_product_.emplace(GemmShape{2, 128, 128, 64, true});
    } catch (const std::runtime_error& error) {
      throw StatusError(ATTNDIFF_UNSUPPORTED, error.what());
    }
  }

  PlanSummary summarise(const AttentionArgs& args) const {
    const Plan plan(args);
    TiledTarget::check_affordable_on_host(host_seconds(plan));
    product(score_product_, plan.score_product());
    product(value_product_, plan.value_product());
    return {.path = std::string(kName) + " " + BatchedGemm::library() + " " +
                    std::to_string(plan.rows) + "x" + std::to_string(plan.keys) +
                    target_.path_suffix(),
            .workspace_bytes = Workspace(plan, nullptr).bytes};
  }

  void run(const AttentionArgs& args, const attndiff_call& call) const {
    const hipStream_t stream = target_.enter(call);
    const Plan plan(args);
    const Workspace workspace(plan, call.workspace);
    for (int64_t tile = 0; tile < plan.tiles; tile += plan.tiles_per_pass) {
      const int64_t blocks = plan.blocks_needed(args, tile);
      for (int64_t block = 0; block < blocks; block += plan.blocks_per_pass) {
        const bool is_last = block + plan.blocks_per_pass >= blocks;
        run_pass(args, {plan, workspace, tile, block, is_last}, stream);
      }
    }
  }

 private:
  /// The latest is kept, so that `prepare` asks the library and `enqueue`, which a graph may be
  /// capturing, does not.
  static const BatchedGemm& product(std::optional<BatchedGemm>& latest, const GemmShape& shape) {
    try {
      return latest && latest->shape() == shape ? *latest : latest.emplace(shape);
    } catch (const NoGemmKernel& error) {
      throw StatusError(ATTNDIFF_UNSUPPORTED, error.what());
    } catch (const HipError& error) {
      if (error.code != hipErrorOutOfMemory) throw;
      throw StatusError(ATTNDIFF_OUT_OF_MEMORY, error.what());
    }
  }

  void run_pass(const AttentionArgs& args, const Pass& pass, hipStream_t stream) const {
    constexpr int kRowsPerPart = 2 * kTeams;
    const Plan& plan = pass.plan;
    const Workspace& space = pass.workspace;
    pass.launch(gather, plan.panels(), ceil_div(std::max(plan.rows, plan.keys), kRowsPerPart), args,
                stream);
    product(score_product_, plan.score_product())
        .run(space.queries, space.keys, space.scores, space.scratch, stream);
    pass.launch(softmax, plan.panels(), ceil_div(plan.rows, kRowsPerPart), args, stream);
    product(value_product_, plan.value_product())
        .run(space.scores, space.values, space.sums, space.scratch, stream);
    pass.launch(combine, plan.tiles_per_pass, ceil_div(plan.rows * plan.value_channels / 4, kLanes),
                args, stream);
  }

  TiledTarget target_;
  mutable std::optional<BatchedGemm> score_product_, value_product_;
};

}  // namespace
}  // namespace attndiff::decomposed

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  return attndiff::PluginTable<attndiff::decomposed::Decomposed>::get();
}
