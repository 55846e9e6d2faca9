#include "harness/worker/device.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "harness/worker/run_failure.hpp"

namespace attndiff {
namespace {

Device open_module(DeviceModule& module) {
  Device device{&module, {}};
  check_device(module.open(&device.facts));
  return device;
}

std::filesystem::path own_folder() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&own_folder), &info);
  return std::filesystem::path(info.dli_fname).parent_path();
}

}  // namespace

Device open_host() {
  return open_module(host_module());
}

Device open_gpu() {
  const std::filesystem::path path = own_folder() / "gpu" / "libdevice.so";
  if (!std::filesystem::exists(path)) {
    throw std::runtime_error("this attndiff was built without hipcc or nvcc");
  }
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "attndiff_gpu_module") : nullptr;
  if (entry == nullptr)
    throw std::runtime_error(std::string("the GPU runtime did not load: ") + dlerror());
  return open_module(*reinterpret_cast<decltype(&attndiff_gpu_module)>(entry)());
}

}  // namespace attndiff
