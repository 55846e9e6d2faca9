#include "harness/cli/device_flag.hpp"

#include <algorithm>

#include "cases/axis.hpp"
#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {

DeviceFlag parse_device(const std::string& text) {
  const std::string lower = lowercase(text);
  if (lower == "auto") return {DeviceChoice::automatic, {}};
  if (lower == "cpu") return {DeviceChoice::cpu, {}};
  DeviceFlag flag{DeviceChoice::gpu, {}};
  flag.spread.all_gpus = lower == "gpu:all";
  if (lower == "gpu" || flag.spread.all_gpus) return flag;
  const auto refused = [&] {
    return InputError("--device",
                      "expected auto, cpu, gpu, gpu:1, gpu:0,1 or gpu:all, not " + in_quotes(text));
  };
  if (!lower.starts_with("gpu:")) throw refused();
  std::vector<int64_t>& gpus = flag.spread.gpus;
  for (const std::string& word : split(lower.substr(lower.find(':') + 1), ",")) {
    const int64_t gpu = parse_count(word).value_or(kMostGpus);
    if (gpu >= kMostGpus) throw refused();
    if (std::ranges::count(gpus, gpu) > 0)
      throw InputError("--device", "GPU " + word + " is named twice; --jobs shares a GPU");
    gpus.push_back(gpu);
  }
  // A gap may be a script's unset variable.
  if (std::ssize(gpus) != std::ranges::count(lower, ',') + 1) throw refused();
  return flag;
}

int64_t parse_jobs(const std::string& text) {
  constexpr int64_t kMostLanes = 256;
  const int64_t jobs = parse_count(text).value_or(0);
  if (jobs < 1 || jobs > kMostLanes)
    throw InputError("--jobs", "expected a count from 1 to 256, not " + in_quotes(text));
  return jobs;
}

}  // namespace attndiff
