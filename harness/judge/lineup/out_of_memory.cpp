#include "harness/judge/lineup/out_of_memory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cases/axis.hpp"
#include "cases/operator_type.hpp"
#include "cases/text.hpp"
#include "harness/worker/host_memory.hpp"

namespace attndiff {
namespace {

/// A NumPy kernel in fp64 holds four score matrices at once, which is half of this many in fp32.
constexpr double kScoreCopies = 16;
constexpr double kTensorCopies = 4;
/// Libraries take workspaces of a fixed size, and a GPU's runtime has its own needs.
constexpr double kSpareHostBytes = 0x1p25;
constexpr double kSpareGpuBytes = 0x1p30;
/// Where only the implementation can reach its GPU, and does not say what is free.
constexpr double kSmallestGpuBytes = 0x1p32;

/// From "21.3 GiB is free", as the worker, the adapters and PyTorch all put it. Only they see what
/// a launcher's limit or another process has left.
std::optional<double> stated_free_bytes(const std::string& message) {
  const size_t end = message.find(" is free");
  if (end == std::string::npos) return std::nullopt;
  const std::vector<std::string> words = split(message.substr(0, end), " ");
  if (words.size() < 2) return std::nullopt;
  const std::optional<double> count = parse_real(words[words.size() - 2]);
  const std::string& unit = words.back();
  if (!count) return std::nullopt;
  return *count * (unit == "GiB" ? 0x1p30 : unit == "MiB" ? 0x1p20 : unit == "KiB" ? 0x1p10 : 1);
}

double memory_at_hand(const Implementation& implementation, const std::string& message) {
  const std::optional<double> stated = stated_free_bytes(message);
  auto bytes = static_cast<double>(available_host_bytes());
  if (stated) {
    const bool is_of_gpu = implementation.on_gpu() && message.find("GPU") != std::string::npos;
    return is_of_gpu ? *stated : std::min(bytes, *stated);
  }
  if (!implementation.on_gpu()) return bytes;
  const uint64_t total = implementation.gpu().total_bytes;
  return std::min(bytes, (total > 0 ? static_cast<double>(total) : kSmallestGpuBytes) /
                             static_cast<double>(implementation.settings().lane.on_gpu));
}

}  // namespace

std::optional<std::string> needless_out_of_memory(const Case& c,
                                                  const Implementation& implementation,
                                                  const std::string& message) {
  const NaiveElements naive = operator_of(c).naive_elements(c);
  const double ample =
      sizeof(float) * (kScoreCopies * naive.scores + kTensorCopies * naive.tensors) +
      (implementation.on_gpu() ? kSpareGpuBytes : kSpareHostBytes);
  if (ample > memory_at_hand(implementation, message)) return std::nullopt;
  return fmt::format(
      "out of memory, where a naive kernel's scores and tensors take at most {:.1f} MiB: {}",
      sizeof(float) * (naive.scores + naive.tensors) / 0x1p20, message);
}

}  // namespace attndiff
