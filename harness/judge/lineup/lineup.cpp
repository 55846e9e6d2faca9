#include "harness/judge/lineup/lineup.hpp"

#include <algorithm>
#include <future>

#include "harness/judge/lineup/gpu_probe.hpp"

namespace attndiff {

Lineup::Lineup(const std::vector<ImplementationConfig>& configs, const Settings& settings,
               const LogSink& log)
    : settings_(settings), gpu_(probe_gpu(settings)), oracle_(settings, gpu_, log) {
  for (const ImplementationConfig& config : configs)
    members_.emplace_back(config, settings, gpu_, log, &oracle_);
  // Each import of PyTorch takes seconds, so workers start side by side.
  std::vector<std::future<void>> loads;
  loads.reserve(members_.size());
  for (Implementation& member : members_)
    loads.push_back(std::async(std::launch::async, [&member] { member.load(); }));
  for (std::future<void>& load : loads) load.get();
}

Lineup::~Lineup() {
  dismiss();
}

bool Lineup::lacks_gpu() const {
  // PyTorch may reach a GPU that this build cannot.
  return settings_.device == DeviceChoice::gpu && !gpu_.problem.empty() &&
         std::ranges::none_of(members_, &Implementation::on_gpu);
}

void Lineup::dismiss() {
  oracle_.dismiss();
  for (Implementation& member : members_) member.dismiss();
}

const Implementation& Lineup::named(const std::string& name) const {
  return *std::ranges::find(members_, name,
                            [](const Implementation& member) { return member.config().name; });
}

}  // namespace attndiff
