#include "harness/worker/process_facts.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "cases/text.hpp"

namespace attndiff {
namespace {

namespace fs = std::filesystem;

/// How their file names start.
constexpr std::string_view kLibraries =
    "libamdhip64 libhsa-runtime64 libamd_comgr libhiprtc librocblas libhipblas libMIOpen "
    "libaotriton libdrm_amdgpu libcuda libcublas libcudnn libnvrtc libtorch_ libmkl_ libopenblas "
    "libscipy_openblas libdnnl libggml libonnxruntime libpython libc.so libm.so";

/// Stored whatever their value.
constexpr std::string_view kVariables =
    "LD_LIBRARY_PATH LD_PRELOAD ROCM_PATH ROCM_HOME HIP_PATH HIP_PLATFORM HIP_VISIBLE_DEVICES "
    "ROCR_VISIBLE_DEVICES HSA_OVERRIDE_GFX_VERSION HSA_CU_MASK GPU_ARCHS PYTORCH_ROCM_ARCH "
    "ROCBLAS_TENSILE_LIBPATH HIPBLASLT_TENSILE_LIBPATH HIPBLASLT_TUNING_OVERRIDE_FILE "
    "MIOPEN_FIND_MODE CUDA_HOME CUDA_VISIBLE_DEVICES CUDA_MODULE_LOADING CUBLAS_WORKSPACE_CONFIG "
    "PYTORCH_ALLOC_CONF PYTORCH_HIP_ALLOC_CONF PYTORCH_CUDA_ALLOC_CONF ATEN_CPU_CAPABILITY "
    "ONEDNN_MAX_CPU_ISA MKL_CBWR MKL_ENABLE_INSTRUCTIONS OPENBLAS_CORETYPE VLLM_ATTENTION_BACKEND";

/// Libraries add switches with every release. These families are stored only where the value is
/// one.
constexpr std::string_view kFamilies =
    "HIP_ HSA_ ROCM_ ROCR_ AMD_ GPU_ ROCBLAS_ HIPBLASLT_ MIOPEN_ CK_ AITER_ AOTRITON_ TRITON_ "
    "FLASH_ATTENTION_ TORCH_ PYTORCH_ VLLM_ROCM_ VLLM_USE_ GGML_ ORT_ CUDA_ CUBLAS_ CUDNN_ "
    "NVIDIA_TF32_ OMP_ MKL_ OPENBLAS_ ATTNDIFF_";

constexpr size_t kLongestSwitch = 8;

bool starts_with_any(std::string_view text, std::string_view starts) {
  return std::ranges::any_of(split(starts, " "),
                             [&](const std::string& start) { return text.starts_with(start); });
}

/// Wheels drop the version from their libraries' names, and then the size tells two builds apart.
std::string version_of(const fs::path& library) {
  const std::string name = library.filename();
  if (const size_t at = name.find(".so."); at != std::string::npos) return name.substr(at + 4);
  std::error_code error;
  const auto bytes = static_cast<int64_t>(fs::file_size(library, error));
  return error ? "unknown" : counted(bytes, "byte");
}

std::string without_home(std::string value) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || std::string_view(home).size() < 2) return value;
  const std::string start = (fs::path(home) / "").string();
  for (size_t at = value.find(start); at != std::string::npos; at = value.find(start, at + 1)) {
    if (at == 0 || value[at - 1] == ':') value.replace(at, start.size(), "~/");
  }
  return value;
}

}  // namespace

Options loaded_libraries() {
  std::set<fs::path> files;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (const size_t at = line.find('/'); at != std::string::npos) files.emplace(line.substr(at));
  }
  // A process may hold two of one library: ours, and a wheel's.
  std::map<std::string, std::vector<std::string>> versions;
  for (const fs::path& file : files) {
    const std::string name = file.filename();
    if (!starts_with_any(name, kLibraries)) continue;
    versions[name.substr(0, name.find(".so"))].push_back(version_of(file));
    std::string release;
    if (name.starts_with("libamdhip64") &&
        std::ifstream(file.parent_path().parent_path() / ".info" / "version") >> release) {
      versions["rocm"].push_back(release);
    }
  }
  Options libraries;
  for (const auto& [name, found] : versions) libraries.emplace_back(name, join(found, " and "));
  return libraries;
}

Options steering_variables() {
  const std::vector<std::string> listed = split(kVariables, " ");
  Options variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    const std::string value(text.substr(std::min(text.size(), name.size() + 1)));
    if (std::ranges::count(listed, name) > 0 ||
        (starts_with_any(name, kFamilies) && !names_secret(name) && is_switch(value))) {
      variables.emplace_back(name, without_home(value));
    }
  }
  std::ranges::sort(variables);
  return variables;
}

bool names_secret(std::string_view name) {
  const std::string lower = lowercase(name);
  return std::ranges::any_of(
      split("token secret key pass pwd cred auth licen cookie session private", " "),
      [&](const std::string& word) { return lower.find(word) != std::string::npos; });
}

bool is_switch(std::string_view value) {
  const bool is_number = value.size() <= kLongestSwitch &&
                         value.find_first_not_of("0123456789.,-") == std::string_view::npos;
  return is_number ||
         std::ranges::count(split("true false on off yes no", " "), lowercase(value)) > 0;
}

}  // namespace attndiff
