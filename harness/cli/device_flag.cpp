#include "harness/cli/device_flag.hpp"

#include <algorithm>

#include "cases/axis.hpp"
#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

struct DeviceFlag {
  DeviceChoice choice = DeviceChoice::automatic;
  Spread spread;
};

DeviceFlag parse_device(const std::string& text) {
  const std::string lower = lowercase(text);
  if (lower == "auto") return {DeviceChoice::automatic, {}};
  if (lower == "cpu") return {DeviceChoice::cpu, {}};
  DeviceFlag flag{DeviceChoice::gpu, {}};
  flag.spread.all_gpus = lower == "gpu:all";
  if (lower == "gpu" || flag.spread.all_gpus) return flag;
  const auto refused = [&] {
    return InputError("expected auto, cpu, gpu, gpu:1, gpu:0,1 or gpu:all, not " + in_quotes(text));
  };
  if (!lower.starts_with("gpu:")) throw refused();
  std::vector<int64_t>& gpus = flag.spread.gpus;
  for (const std::string& word : split(lower.substr(lower.find(':') + 1), ",")) {
    const int64_t gpu = parse_count(word).value_or(kMostGpus);
    if (gpu >= kMostGpus) throw refused();
    if (std::ranges::count(gpus, gpu) > 0)
      throw InputError("GPU " + word + " is named twice; --jobs shares a GPU");
    gpus.push_back(gpu);
  }
  // A gap may be a script's unset variable.
  if (std::ssize(gpus) != std::ranges::count(lower, ',') + 1) throw refused();
  return flag;
}

}  // namespace

void read_device(const std::string& text, Settings& settings, Spread* spread) {
  const auto [choice, named] = parse_device(text);
  settings.device = choice;
  if (spread != nullptr) {
    spread->gpus = named.gpus;
    spread->all_gpus = named.all_gpus;
  } else if (named.all_gpus || named.gpus.size() > 1) {
    throw InputError("only `run` takes several GPUs; name one, as in gpu:0");
  } else if (!named.gpus.empty()) {
    settings.lane.gpu = named.gpus.front();
  }
}

}  // namespace attndiff
