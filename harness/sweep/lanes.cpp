#include "harness/sweep/lanes.hpp"

#include <algorithm>
#include <future>

#include "cases/text.hpp"
#include "harness/sweep/environment.hpp"
#include "reports/store/run_differences.hpp"

namespace attndiff {
namespace {

constexpr int64_t kGpusTriedAtOnce = 4;

RunRecord record_of_lane(const Lineup& lineup) {
  RunRecord record;
  for (const Implementation& member : lineup.members())
    record.implementations.push_back(record_of(member));
  return record;
}

}  // namespace

Lanes::Lanes(const std::vector<ImplementationConfig>& configs, const Settings& settings,
             const Spread& spread, const LogSink& log, const CaseList& cases)
    : configs_(configs), settings_(settings), jobs_(spread.jobs), log_(log) {
  if (spread.all_gpus) open_all_gpus(cases);
  const std::vector<int64_t> numbers = spread.all_gpus ? gpus() : spread.gpus;
  std::vector<std::optional<int64_t>> places(numbers.begin(), numbers.end());
  if (places.empty()) places.push_back(settings.lane.gpu);
  std::vector<std::optional<int64_t>> wanted;
  for (size_t lane = size(); lane < places.size() * jobs_; ++lane)
    wanted.push_back(places[lane % places.size()]);
  open(wanted, cases);
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    lane->settings.lane.on_host = std::ssize(lanes_);
    if (!lane->lineup->lacks_gpu()) continue;
    std::string text = no_gpu_text(lane->settings, lane->lineup->gpu().problem);
    // A library that brings its own runtime may have found one, had it loaded.
    for (const Implementation& member : lane->lineup->members()) {
      if (member.config().is_python() && !member.is_loaded())
        text += "\n  " + member.config().name + " did not load: " + member.loaded().problem;
    }
    throw std::runtime_error(text);
  }
  check_alike();
}

Lanes::~Lanes() {
  for (const std::unique_ptr<Lane>& lane : lanes_) lane->lineup->dismiss();
}

void Lanes::open(const std::vector<std::optional<int64_t>>& gpus, const CaseList& cases) {
  const auto in_all = static_cast<int64_t>(size() + gpus.size());
  std::vector<std::future<void>> loads;
  for (const std::optional<int64_t>& gpu : gpus) {
    Lane& lane = *lanes_.emplace_back(std::make_unique<Lane>());
    lane.settings = settings_;
    lane.settings.lane = {gpu, jobs_, in_all};
    loads.push_back(std::async(std::launch::async, [this, &lane, &cases] {
      lane.lineup.emplace(configs_, lane.settings, log_, cases);
    }));
  }
  for (std::future<void>& load : loads) load.get();
}

/// GPUs are counted by loading on them, since only a launcher or PyTorch may reach them.
void Lanes::open_all_gpus(const CaseList& cases) {
  do {
    if (std::ssize(lanes_) >= kMostGpus)
      throw std::runtime_error("the GPUs cannot be counted; list them, as in --device gpu:0,1");
    std::vector<std::optional<int64_t>> next;
    for (int64_t i = 0; i < kGpusTriedAtOnce; ++i) next.emplace_back(std::ssize(lanes_) + i);
    open(next, cases);
  } while (!lanes_.back()->lineup->lacks_gpu());
  // One that is missing before a working one stays, and is reported.
  while (size() > 1 && lanes_.back()->lineup->lacks_gpu()) lanes_.pop_back();
}

/// Any lane may get any case, and run.json describes only the first.
void Lanes::check_alike() const {
  const Lineup& first = (*this)[0];
  const auto place_of = [](const Lineup& lineup, size_t lane) {
    const std::optional<int64_t>& gpu = lineup.settings().lane.gpu;
    return "job " + std::to_string(lane + 1) + (gpu ? " (gpu:" + std::to_string(*gpu) + ")" : "");
  };
  for (size_t lane = 1; lane < size(); ++lane) {
    const Lineup& other = (*this)[lane];
    std::vector<std::string> differences =
        run_differences(record_of_lane(first), record_of_lane(other));
    if (differences.empty()) continue;
    for (size_t i = 0; i < configs_.size(); ++i) {
      const Implementation& one = first.members()[i];
      const Implementation& two = other.members()[i];
      if (one.is_loaded() == two.is_loaded()) continue;
      differences = {configs_[i].name +
                     " did not load in one: " + (one.is_loaded() ? two : one).loaded().problem};
    }
    throw std::runtime_error("the jobs of a sweep must be alike, and " + place_of(first, 0) +
                             " differs from " + place_of(other, lane) + "\n" +
                             join(differences, "\n"));
  }
}

std::vector<int64_t> Lanes::gpus() const {
  std::vector<int64_t> numbers;
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    const std::optional<int64_t>& gpu = lane->settings.lane.gpu;
    if (gpu && std::ranges::count(numbers, *gpu) == 0) numbers.push_back(*gpu);
  }
  return numbers;
}

}  // namespace attndiff
