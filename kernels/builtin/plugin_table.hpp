// The C function table of a built-in kernel.
#pragma once

#include <cstdio>
#include <deque>
#include <string>
#include <string_view>

#include "attndiff/plugin.h"
#include "kernels/builtin/cache_step.hpp"
#include "kernels/builtin/options.hpp"
#include "kernels/builtin/read_call.hpp"
#include "kernels/builtin/status.hpp"

namespace attndiff {

struct PlanSummary {
  std::string path;
  int64_t splits = 1;
  uint64_t workspace_bytes = 0;
};

/// `Kernel` has a `kName`, a constructor that takes its PluginOptions, `summarise(args)`, which
/// throws StatusError to decline, and `run(args, call)`. Planning is cheap, so no plan is kept.
/// A Kernel sees only "attention": a CacheStep turns "cached_attention" into that.
template <typename Kernel>
class PluginTable {
 public:
  static const attndiff_plugin* get() {
    static const attndiff_plugin table = {ATTNDIFF_ABI_VERSION,
                                          sizeof(attndiff_plugin),
                                          describe,
                                          supports,
                                          prepare,
                                          enqueue,
                                          nullptr};
    return &table;
  }

 private:
  static int32_t describe(const attndiff_option* given, int64_t count,
                          attndiff_description* description, attndiff_reply* reply) {
    return status_of(reply, [&] {
      static constexpr const char* kOperators[] = {"attention", "cached_attention", nullptr};
      static std::deque<Kernel> instances;
      PluginOptions options(given, count);
      const Kernel kernel(options);
      options.reject_unknown();
      description->name = Kernel::kName;
      description->version = "1";
      description->memory = ATTNDIFF_MEMORY_NATIVE;
      description->operators = kOperators;
      description->names = kAttentionNames;
      description->self = &instances.emplace_back(kernel);
      return ATTNDIFF_OK;
    });
  }

  static bool is_cached(const attndiff_call& call) {
    return std::string_view(call.op) == "cached_attention";
  }

  static PlanSummary summarise(const Kernel& kernel, const attndiff_call& call) {
    if (!is_cached(call)) return kernel.summarise(read_call(call));
    const CacheStep step(call);
    PlanSummary plan = kernel.summarise(step.attention());
    plan.workspace_bytes += step.workspace_bytes();
    return plan;
  }

  static void run(const Kernel& kernel, attndiff_call call) {
    if (!is_cached(call)) return kernel.run(read_call(call), call);
    CacheStep step(call);
    step.run(call.workspace, static_cast<hipStream_t>(call.stream));
    call.workspace = static_cast<char*>(call.workspace) + step.workspace_bytes();
    call.workspace_bytes -= step.workspace_bytes();
    kernel.run(step.attention(), call);
  }

  static int32_t supports(void* self, const attndiff_call* call, attndiff_reply* reply) {
    return status_of(reply, [&] {
      const PlanSummary plan = summarise(*static_cast<const Kernel*>(self), *call);
      std::snprintf(reply->path, sizeof reply->path, "%s", plan.path.c_str());
      reply->splits = plan.splits;
      reply->workspace_bytes = plan.workspace_bytes;
      return ATTNDIFF_OK;
    });
  }

  static int32_t prepare(void* self, const attndiff_call* call, void** /*plan*/,
                         attndiff_reply* reply) {
    return supports(self, call, reply);
  }

  static int32_t enqueue(void* self, void* /*plan*/, const attndiff_call* call,
                         attndiff_reply* reply) {
    if (const int32_t status = supports(self, call, reply); status != ATTNDIFF_OK) return status;
    return status_of(reply, [&] {
      refuse_unless(call->workspace_bytes >= reply->workspace_bytes, "the workspace is too small");
      run(*static_cast<const Kernel*>(self), *call);
      return ATTNDIFF_OK;
    });
  }
};

}  // namespace attndiff
