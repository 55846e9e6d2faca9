#pragma once

#include <functional>
#include <memory>

#include "harness/worker/arena.hpp"
#include "harness/worker/call.hpp"
#include "harness/worker/call_recorder.hpp"
#include "harness/worker/device_inputs.hpp"
#include "harness/worker/hosted_notes.hpp"
#include "harness/worker/plugin.hpp"

namespace attndiff {

class LaunchTracer;
class PieceSender;

/// What any operator's case is run on. Everything here throws RunFailure.
struct Bench {
  Bench(const Plugin& loaded, const Device& opened, std::function<void(const Message&)> to_driver)
      : plugin(loaded), device(opened), send(std::move(to_driver)) {}

  const Plugin& plugin;
  Device device;
  Rounding rounding;          // of the case at hand
  int64_t copies = 0;         // likewise: ATTNDIFF_COPIES_*, of any of its calls
  bool has_prepared = false;  // likewise: whether the plug-in can have started any work
  std::function<void(const Message&)> send;
  /// For one call's buffers, and for those that outlast a call. Both are cleared after each case.
  Arena arena{device};
  Arena lasting{device};
  DeviceInputs inputs{device};
  CallRecorder recorder;
  LaunchTracer* tracer = nullptr;  // null if nothing can see the plug-in's launches
  const HostedNotes* hosted = nullptr;
  PieceSender* pieces = nullptr;

  void fill(FillJob job, void* stream = nullptr);
  void announce(Phase phase) const { send(phase); }

  /// Poisons `arena`'s outputs, runs `work`, which may enter the plug-in, and waits for the device.
  Timing timed(const std::function<void()>& work, void* stream = nullptr);

  /// A runtime spins while an implementation waits for the device, which looks like work on the
  /// host. So if `first` kept the host busy, this runs again with waits that sleep.
  Timing without_spinning(const Timing& first, const std::function<Timing()>& run) const;

  /// Of both arenas.
  std::string guard_damage() const;
};

/// A call that the plug-in has accepted and prepared. It adds the workspace to the bench's arena,
/// so commit that afterwards.
class PreparedCall {
 public:
  PreparedCall(Bench& bench, Call& call);
  PreparedCall(const PreparedCall&) = delete;
  PreparedCall& operator=(const PreparedCall&) = delete;
  ~PreparedCall();

  /// Only starts the work.
  void enqueue(void* stream = nullptr) { plan_->enqueue(call_.bound(stream)); }
  /// Poisons the outputs, enqueues and waits.
  Timing run(void* stream = nullptr) {
    bench_.recorder.before_run(call_);
    const Timing timing = bench_.timed([&] { enqueue(stream); }, stream);
    bench_.recorder.after_run(call_);
    return timing;
  }

  const PluginNotes& notes() const { return plan_->notes(); }

 private:
  Bench& bench_;
  Call& call_;
  std::unique_ptr<Plugin::Plan> plan_;
};

}  // namespace attndiff
