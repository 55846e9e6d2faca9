#include "harness/judge/lineup/lineup.hpp"

#include <algorithm>
#include <future>

#include "harness/judge/lineup/gpu_probe.hpp"
#include "harness/operators/table.hpp"

namespace attndiff {
namespace {

/// After more cases than these, the time that a worker takes to open a GPU does not matter.
bool is_needed_soon(const GpuOracle& oracle, const CaseList& cases) {
  constexpr size_t kFirstCases = 256;
  const auto suits = [&](const Problem& problem) { return oracle.suits(problem, true); };
  for (size_t i = 0; i < std::min(cases.size(), kFirstCases); ++i) {
    if (std::ranges::any_of(problems_of(cases[i]), suits) &&
        references_of(cases[i], {}).front()->problem_for_gpu() != nullptr)
      return true;
  }
  return false;
}

}  // namespace

Lineup::Lineup(const std::vector<ImplementationConfig>& configs, const Settings& settings,
               const LogSink& log, const CaseList& cases)
    : settings_(settings), gpu_(probe_gpu(settings, {}, &finder_)), oracle_(settings, gpu_, log) {
  for (const ImplementationConfig& config : configs)
    members_.emplace_back(config, settings, gpu_, log, &oracle_);
  // Each import of PyTorch takes seconds, so workers start side by side.
  std::vector<std::future<void>> loads;
  loads.reserve(members_.size());
  for (Implementation& member : members_)
    loads.push_back(std::async(std::launch::async, [&member] { member.load(); }));
  if (finder_ && !is_needed_soon(oracle_, cases)) finder_.reset();
  for (std::future<void>& load : loads) load.get();
  if (std::ranges::none_of(members_, &Implementation::on_gpu)) finder_.reset();
  oracle_.set_spare(std::move(finder_));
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
