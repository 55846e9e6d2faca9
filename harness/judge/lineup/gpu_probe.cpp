#include "harness/judge/lineup/gpu_probe.hpp"

#include <system_error>

#include "harness/process/installation.hpp"
#include "harness/process/launcher.hpp"

namespace attndiff {

GpuFacts probe_gpu(const Settings& settings, const ImplementationConfig& config,
                   std::unique_ptr<WorkerProcess>* kept) {
  GpuFacts none;
  if (settings.device == DeviceChoice::cpu) {
    none.problem = "--device is cpu";
    return none;
  }
  try {
    const Launch launch = launch_through(settings.lane, config.launcher, config.environment,
                                         {lib_folder() / "attndiff-worker"});
    auto worker = std::make_unique<WorkerProcess>(launch.command, launch.environment, nullptr);
    GpuFacts facts = worker->ask<GpuFacts>(
        ProbeRequest{}, settings.limits.over(config.limits).for_load() * settings.lane.on_host);
    if (kept != nullptr && facts.problem.empty() && !facts.takes_one_process)
      *kept = std::move(worker);
    return facts;
  } catch (const WorkerLost& lost) {
    none.problem = std::string("while looking for one, ") + lost.what();
  } catch (const std::system_error& error) {
    none.problem = error.what();
  }
  return none;
}

}  // namespace attndiff
