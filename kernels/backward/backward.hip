// `backward`: the control of the operator "attention_backward". It hands "attention" to `fused`.
#include <cstdio>
#include <deque>

#include "kernels/backward/launch.hpp"
#include "kernels/builtin/tiled_target.hpp"
#include "kernels/builtin/wrapped.hpp"

namespace attndiff::backward {
namespace {

struct Instance {
  TiledTarget target;
  Wrapped forward;
  bool takes_every_forward;  // and not just those with dropout
};

struct AsComputed {
  __device__ PairTerms operator()(const Pair& pair) const { return pair.terms; }
};

bool is_forward(const attndiff_call& call) {
  return std::string_view(call.op) == "attention";
}

/// Roughly how long host execution takes on two cores. It counts every sequence as the longest.
double host_seconds(const GradientArgs& args) {
  // In nanoseconds for each pair, from timings of a Release build on x86-64-v3.
  constexpr double kPerPair = 60;
  constexpr double kPerChannel = 0.35;
  constexpr double kPerChannelOfMask = 1;

  const AttentionArgs& forward = args.forward;
  const auto whole_tiles = [](double rows) { return rows + GradientShape::kRows; };
  const double pairs = static_cast<double>(forward.batch * forward.kv_heads) *
                       whole_tiles(static_cast<double>(forward.q_layout.longest * forward.group)) *
                       whole_tiles(mean_visible_keys(forward));
  const double per_channel = kPerChannel * TilePass(args, Gradient::dq).slices +
                             (args.d_mask.channels > 0 ? kPerChannelOfMask : 0);
  return pairs * (kPerPair + per_channel * (forward.head_dim + forward.v_head_dim)) * 1e-9 / 2;
}

std::vector<const char*> all_names() {
  std::vector<const char*> names = {"d_out",   "dq",     "dk",           "dv",
                                    "d_sinks", "d_mask", "deterministic"};
  names.insert(names.end(), std::begin(kAttentionNames), std::end(kAttentionNames));
  return names;
}

int32_t describe(const attndiff_option* given, int64_t count, attndiff_description* description,
                 attndiff_reply* reply) {
  return status_of(reply, [&] {
    static constexpr const char* kOperators[] = {"attention_backward", "attention", nullptr};
    static const std::vector<const char*> names = all_names();
    static std::deque<Instance> instances;
    PluginOptions options(given, count);
    const std::string forward = options.take("forward").value_or("all");
    if (forward != "all" && forward != "dropout")
      throw StatusError(ATTNDIFF_ERROR, "option 'forward' must be all or dropout");
    const std::vector<attndiff_option> passed_on = options.left();
    const TiledTarget target(options);
    options.reject_unknown();
    instances.push_back({target, Wrapped("libfused.so", passed_on), forward == "all"});
    description->name = "backward";
    description->version = "1";
    description->memory = ATTNDIFF_MEMORY_NATIVE;
    description->operators = kOperators;
    description->names = names.data();
    description->self = &instances.back();
    return ATTNDIFF_OK;
  });
}

/// Planning is cheap, here and in `fused`, so no plan is kept.
int32_t supports(void* self, const attndiff_call* call, attndiff_reply* reply) {
  const Instance& instance = *static_cast<const Instance*>(self);
  if (const Wrapped& forward = instance.forward; is_forward(*call)) {
    if (!instance.takes_every_forward && attndiff_real(call, "dropout", 0) == 0)
      return attndiff_fail(reply, ATTNDIFF_UNSUPPORTED, "its forward pass is only for dropout");
    return forward.table->supports(forward.description.self, call, reply);
  }
  return status_of(reply, [&] {
    const GradientArgs args = read_gradient_call(*call);
    TiledTarget::check_affordable_on_host(host_seconds(args));
    std::snprintf(reply->path, sizeof reply->path, "backward 64x64%s",
                  instance.target.path_suffix().c_str());
    reply->workspace_bytes = static_cast<uint64_t>(args.query_rows.total()) * sizeof(float);
    return ATTNDIFF_OK;
  });
}

int32_t prepare(void* self, const attndiff_call* call, void** /*plan*/, attndiff_reply* reply) {
  return supports(self, call, reply);
}

int32_t enqueue(void* self, void* plan, const attndiff_call* call, attndiff_reply* reply) {
  const Instance& instance = *static_cast<const Instance*>(self);
  if (const Wrapped& forward = instance.forward; is_forward(*call))
    return forward.table->enqueue(forward.description.self, plan, call, reply);
  if (const int32_t status = supports(self, call, reply); status != ATTNDIFF_OK) return status;
  return status_of(reply, [&] {
    refuse_unless(call->workspace_bytes >= reply->workspace_bytes, "the workspace is too small");
    launch_backward(read_gradient_call(*call), AsComputed{}, instance.target.enter(*call));
    return ATTNDIFF_OK;
  });
}

}  // namespace
}  // namespace attndiff::backward

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  namespace backward = attndiff::backward;
  static const attndiff_plugin table = {ATTNDIFF_ABI_VERSION,
                                        sizeof(attndiff_plugin),
                                        backward::describe,
                                        backward::supports,
                                        backward::prepare,
                                        backward::enqueue,
                                        nullptr};
  return &table;
}
