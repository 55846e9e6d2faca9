// `seeded`: makes a faulty plug-in out of any sound one.
#include <unistd.h>

#include <ctime>
#include <deque>
#include <memory>

#include "kernels/faults/faulty_kernel/faulty_backward.hpp"
#include "kernels/faults/faulty_kernel/faulty_kernel.hpp"
#include "kernels/faults/seeding.hpp"
#include "kernels/faults/table.hpp"
#include "kernels/faults/trigger.hpp"

namespace attndiff::faults {
namespace {

using Inflict = void (*)(Strike&);

template <typename Seeded>
constexpr Inflict inflict_of() {
  if constexpr (Seeded::kFault.in_faulty_kernel) {
    return run_faulty_kernel;
  } else if constexpr (Alters<Seeded, step::GradientPair>) {
    return run_faulty_backward;
  } else {
    return Seeded::inflict;
  }
}

template <typename... Seeded>
void inflict(FaultList<Seeded...> /*table*/, Strike& strike) {
  static constexpr Inflict kByFault[] = {inflict_of<Seeded>()...};
  kByFault[strike.fault](strike);
}

struct Instance {
  /// False for an instance that leaves the fault to the one it wraps.
  bool may_strike(const attndiff_call& call) const {
    return seeding.fault != nullptr && seeding.fault->strikes(call.op) && trigger.matches(call);
  }

  /// With no seed, each process has its own luck, as with a real race.
  bool is_unlucky() {
    static const uint64_t own = hash_of(getpid(), std::time(nullptr));
    const uint64_t bits = hash_of(seeding.seed.value_or(own), 1, draws++);
    return static_cast<double>(bits >> 11) * 0x1p-53 < trigger.chance;
  }

  Seeding seeding;
  Trigger trigger;
  Wrapped wrapped;
  Memory memory{};
  uint64_t draws = 0;
};

/// Only the driver can read conditions on axes, so those must come with its reading of them.
Trigger take_trigger(PluginOptions& options, const Seeding& seeding) {
  if (const std::optional<std::string> text = options.take(kTriggerOption))
    return Trigger::decoded(*text);
  if (seeding.conditions.empty()) return {};
  throw StatusError(
      ATTNDIFF_ERROR,
      "the trigger '" + seeding.conditions +
          "' works only where attndiff loads this library, under the name libseeded.so");
}

Instance make_instance(const attndiff_option* given, int64_t count) {
  PluginOptions options(given, count);
  const Seeding seeding = take_seeding(options, FaultTable::kFaults);
  const Trigger trigger = take_trigger(options, seeding);
  const std::string path = options.take("wraps").value_or("");
  if (path.empty()) throw StatusError(ATTNDIFF_ERROR, "option 'wraps' must name a plug-in");
  const Wrapped wrapped(path, options.left());
  if (kOnHost || wrapped.description.memory != ATTNDIFF_MEMORY_HOST)
    return {seeding, trigger, wrapped};

  // GPU kernels cannot touch this plug-in's tensors, so the host's build takes over.
  const std::string found = locate(path);
  std::vector<attndiff_option> passed_on(given, given + count);
  passed_on.push_back({"wraps", found.c_str()});
  return {{}, {}, Wrapped("../cpu/libseeded.so", passed_on)};
}

int32_t describe(const attndiff_option* given, int64_t count, attndiff_description* description,
                 attndiff_reply* reply) {
  return status_of(reply, [&] {
    static std::deque<Instance> instances;
    Instance& instance = instances.emplace_back(make_instance(given, count));
    const attndiff_description& wrapped = instance.wrapped.description;
    description->name = "seeded";
    description->version = wrapped.version;
    description->memory = wrapped.memory;
    description->operators = wrapped.operators;
    description->names = wrapped.names;
    description->gpu = wrapped.gpu;
    description->self = &instance;
    return ATTNDIFF_OK;
  });
}

void require_readable(const Fault& fault, const attndiff_call& call) {
  for (const char* name : kOtherEncodings) {
    if (name != fault.encoding && CallFacts{call}.has_tensor_or_scalar(name))
      throw StatusError(ATTNDIFF_UNSUPPORTED, std::string("this fault does not take ") + name);
  }
}

/// A chance is drawn for each `enqueue`, so the other phases make ready for both outcomes.
void carry_out(Instance& instance, Phase phase, const attndiff_call& call, attndiff_reply& reply,
               Plan& plan) {
  const Seeding& seeding = instance.seeding;
  const bool is_live = phase == Phase::enqueue;
  const bool strikes = instance.may_strike(call) && (!is_live || instance.is_unlucky());
  if (strikes) require_readable(*seeding.fault, call);
  const int fault = strikes ? static_cast<int>(seeding.fault - FaultTable::kFaults.data()) : 0;
  Strike strike(fault, seeding.parameter, phase, call, reply, plan, instance.memory);
  if (!is_live || !strikes) strike.run_unchanged();
  if (strikes) inflict(FaultTable{}, strike);
}

int32_t supports(void* self, const attndiff_call* call, attndiff_reply* reply) {
  return status_of(reply, [&] {
    Instance& instance = *static_cast<Instance*>(self);
    Plan plan(instance.wrapped);
    carry_out(instance, Phase::supports, *call, *reply, plan);
    return ATTNDIFF_OK;
  });
}

int32_t prepare(void* self, const attndiff_call* call, void** handle, attndiff_reply* reply) {
  return status_of(reply, [&] {
    Instance& instance = *static_cast<Instance*>(self);
    auto plan = std::make_unique<Plan>(instance.wrapped);
    carry_out(instance, Phase::prepare, *call, *reply, *plan);
    reply->workspace_bytes = static_cast<uint64_t>(plan->wrapped_bytes + plan->scratch_bytes);
    *handle = plan.release();
    return ATTNDIFF_OK;
  });
}

int32_t enqueue(void* self, void* plan, const attndiff_call* call, attndiff_reply* reply) {
  return status_of(reply, [&] {
    carry_out(*static_cast<Instance*>(self), Phase::enqueue, *call, *reply,
              *static_cast<Plan*>(plan));
    return ATTNDIFF_OK;
  });
}

void release(void* /*self*/, void* plan) {
  delete static_cast<Plan*>(plan);
}

}  // namespace
}  // namespace attndiff::faults

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  namespace faults = attndiff::faults;
  static const attndiff_plugin table = {
      ATTNDIFF_ABI_VERSION, sizeof(attndiff_plugin), faults::describe, faults::supports,
      faults::prepare,      faults::enqueue,         faults::release};
  return &table;
}
