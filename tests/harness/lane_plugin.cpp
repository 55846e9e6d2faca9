// Calls the plug-in named by the option `wraps`, and shows how a sweep's lanes were set up. Its
// path is the GPUs that it was allowed to see. Other options:
//   gpu.ID: NAME   It claims to run on NAME if HIP_VISIBLE_DEVICES is ID, and else fails to load.
//   meet: N        Its first case waits until N workers have one.
//   scarce: 1      There is memory for one case at a time, among all workers.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "attndiff/plugin.h"

namespace {

namespace fs = std::filesystem;

const attndiff_plugin* wrapped = nullptr;
std::map<std::string, std::string> given;
int memory = -1;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "unset";
}

int32_t describe_lane(const attndiff_option* options, int64_t count,
                      attndiff_description* description, attndiff_reply* reply) {
  for (int64_t i = 0; i < count; ++i) given[options[i].name] = options[i].value;
  void* entry = dlsym(dlopen(given.at("wraps").c_str(), RTLD_NOW), "attndiff_plugin_entry");
  wrapped = reinterpret_cast<decltype(&attndiff_plugin_entry)>(entry)(ATTNDIFF_ABI_VERSION);
  const int32_t status = wrapped->describe(nullptr, 0, description, reply);
  if (given.contains("scarce")) memory = open("memory", O_RDWR | O_CREAT, 0600);
  if (given.at("attndiff.device") == "cpu") return status;
  const auto gpu = given.find("gpu." + variable("HIP_VISIBLE_DEVICES"));
  if (gpu == given.end()) return attndiff_fail(reply, ATTNDIFF_UNSUPPORTED, "no such GPU");
  description->gpu = gpu->second.c_str();
  return status;
}

void meet() {
  if (!given.contains("meet")) return;
  const fs::path place = "meeting" + std::to_string(getppid());
  fs::create_directories(place);
  std::ofstream(place / std::to_string(getpid())) << "here";
  while (std::distance(fs::directory_iterator(place), {}) < std::stoi(given.at("meet")))
    usleep(1000);
}

int32_t prepare_lane(void* self, const attndiff_call* call, void** plan, attndiff_reply* reply) {
  const bool fits = memory < 0 || flock(memory, LOCK_EX | LOCK_NB) == 0;
  meet();
  if (!fits) return attndiff_fail(reply, ATTNDIFF_OUT_OF_MEMORY, "another worker has it");
  return wrapped->prepare(self, call, plan, reply);
}

int32_t enqueue_lane(void* self, void* plan, const attndiff_call* call, attndiff_reply* reply) {
  const int32_t status = wrapped->enqueue(self, plan, call, reply);
  std::snprintf(reply->path, sizeof reply->path, "hip=%s cuda=%s",
                variable("HIP_VISIBLE_DEVICES").c_str(), variable("CUDA_VISIBLE_DEVICES").c_str());
  return status;
}

void release_lane(void* self, void* plan) {
  if (wrapped->release != nullptr) wrapped->release(self, plan);
  flock(memory, LOCK_UN);
}

}  // namespace

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  static const attndiff_plugin plugin = {ATTNDIFF_ABI_VERSION, sizeof(attndiff_plugin),
                                         describe_lane,        nullptr,
                                         prepare_lane,         enqueue_lane,
                                         release_lane};
  return &plugin;
}
