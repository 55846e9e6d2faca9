// `sparse`: the C function table of the three sparse operators.
#include <cmath>
#include <cstdio>
#include <deque>
#include <string_view>

#include "kernels/builtin/tiled_target.hpp"
#include "kernels/sparse/indexer.hpp"
#include "kernels/sparse/sparse_attention.hpp"
#include "kernels/sparse/top_k.hpp"

namespace attndiff::sparse {
namespace {

constexpr const char* kOperators[] = {"indexer", "top_k", "sparse_attention", nullptr};
// clang-format off
constexpr const char* kNames[] = {
    "q", "weights", "row_lens", "logits", "index_fnuz", "splits",
    "k", "k_scale", "row_starts", "k_cache", "page_table", "q_sequences",
    "indices", "cache", "cache_fnuz", "window_indices", "window_cache", "window_fnuz",
    "out", "scale", "sinks", "lse",
    nullptr};
// clang-format on

int32_t describe(const attndiff_option* given, int64_t count, attndiff_description* description,
                 attndiff_reply* reply) {
  return status_of(reply, [&] {
    static std::deque<TiledTarget> instances;
    PluginOptions options(given, count);
    const TiledTarget target(options);
    options.reject_unknown();
    description->name = "sparse";
    description->version = "1";
    description->memory = ATTNDIFF_MEMORY_NATIVE;
    description->operators = kOperators;
    description->names = kNames;
    description->self = &instances.emplace_back(target);
    return ATTNDIFF_OK;
  });
}

/// Calls `body` with the stage that the call is for. Reading a call is cheap, so no plan is kept.
template <typename Body>
int32_t with_stage(const attndiff_call& call, attndiff_reply* reply, Body body) {
  return status_of(reply, [&] {
    const std::string_view op = call.op;
    if (op == "indexer") {
      body(Indexer(call));
    } else if (op == "top_k") {
      body(TopK(call));
    } else {
      body(SparseAttention(call));
    }
    return ATTNDIFF_OK;
  });
}

int32_t supports(void* self, const attndiff_call* call, attndiff_reply* reply) {
  return with_stage(*call, reply, [&](const auto& stage) {
    // Work that is slower than this would be taken for a hang.
    constexpr double kLongestHostSeconds = 10;
    const StagePlan plan = stage.plan();
    if (kOnHost && plan.host_seconds > kLongestHostSeconds) {
      throw StatusError(ATTNDIFF_UNSUPPORTED,
                        "running this GPU kernel on the host would take about " +
                            std::to_string(std::llround(plan.host_seconds)) +
                            " s on two cores; use a GPU");
    }
    const std::string suffix = static_cast<const TiledTarget*>(self)->path_suffix();
    std::snprintf(reply->path, sizeof reply->path, "sparse%s", suffix.c_str());
    reply->splits = plan.splits;
    reply->workspace_bytes = plan.workspace_bytes;
  });
}

int32_t prepare(void* self, const attndiff_call* call, void** /*plan*/, attndiff_reply* reply) {
  return supports(self, call, reply);
}

int32_t enqueue(void* self, void* /*plan*/, const attndiff_call* call, attndiff_reply* reply) {
  return with_stage(*call, reply, [&](const auto& stage) {
    refuse_unless(call->workspace_bytes >= stage.plan().workspace_bytes,
                  "the workspace is too small");
    stage.run(call->workspace, static_cast<const TiledTarget*>(self)->enter(*call));
  });
}

}  // namespace
}  // namespace attndiff::sparse

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  namespace sparse = attndiff::sparse;
  static const attndiff_plugin table = {
      ATTNDIFF_ABI_VERSION, sizeof(attndiff_plugin), sparse::describe, sparse::supports,
      sparse::prepare,      sparse::enqueue,         nullptr};
  return &table;
}
