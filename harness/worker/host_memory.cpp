#include "harness/worker/host_memory.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include "harness/worker/run_failure.hpp"

namespace attndiff {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

/// The number that follows `label` in a file, or the file's first word if the label is empty.
std::optional<uint64_t> read_number(const fs::path& path, std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
  }
  uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

uint64_t headroom(uint64_t limit, uint64_t used) {
  return limit > used ? limit - used : 0;
}

struct CgroupFiles {
  const char* line_marker;
  const char* root;
  const char* limit;
  const char* usage;
  const char* active_cache;
  const char* inactive_cache;
};

/// Slurm and containers set their limits on some ancestor of the process's own cgroup.
uint64_t cgroup_headroom(const CgroupFiles& files) {
  std::ifstream memberships("/proc/self/cgroup");
  uint64_t least = kUnlimited;
  for (std::string line; std::getline(memberships, line);) {
    const size_t marker = line.find(files.line_marker);
    if (marker == std::string::npos) continue;
    for (fs::path group = line.substr(line.find('/', marker));; group = group.parent_path()) {
      const fs::path folder = files.root / group.relative_path();
      if (const std::optional<uint64_t> limit = read_number(folder / files.limit)) {
        const uint64_t cache =
            read_number(folder / "memory.stat", files.active_cache).value_or(0) +
            read_number(folder / "memory.stat", files.inactive_cache).value_or(0);
        least = std::min(
            least,
            headroom(*limit, headroom(read_number(folder / files.usage).value_or(0), cache)));
      }
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

uint64_t own_bytes(std::string_view label) {
  return read_number("/proc/self/status", label).value_or(0) * 1024;
}

uint64_t rlimit_headroom(decltype(RLIMIT_AS) resource, std::string_view used_label) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUnlimited;
  return headroom(limit.rlim_cur, own_bytes(used_label));
}

uint64_t chosen_limit() {
  const char* text = std::getenv("ATTNDIFF_MEMORY_LIMIT");
  if (text == nullptr) return kUnlimited;
  char* suffix = nullptr;
  const double count = std::strtod(text, &suffix);
  const size_t power = std::string_view("kKmMgG").find(*suffix);
  const double unit =
      power == std::string_view::npos ? 1 : static_cast<double>(1024LL << (power / 2 * 10));
  return count > 0 ? static_cast<uint64_t>(std::min(count * unit, 0x1p62)) : kUnlimited;
}

std::string bytes_text(double bytes) {
  return bytes >= 0x1p30 ? fmt::format("{:.1f} GiB", bytes / 0x1p30)
                         : fmt::format("{:.1f} MiB", bytes / 0x1p20);
}

}  // namespace

uint64_t available_host_bytes() {
  const std::optional<uint64_t> system_kib = read_number("/proc/meminfo", "MemAvailable:");
  return std::min(
      {system_kib ? *system_kib * 1024 : kUnlimited,
       cgroup_headroom({"0::/", "/sys/fs/cgroup", "memory.max", "memory.current", "active_file",
                        "inactive_file"}),
       cgroup_headroom({":memory:/", "/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                        "memory.usage_in_bytes", "total_active_file", "total_inactive_file"}),
       rlimit_headroom(RLIMIT_AS, "VmSize:"), rlimit_headroom(RLIMIT_DATA, "VmData:"),
       chosen_limit()});
}

void cap_allocations_at_available_memory() {
  // Thread stacks and the like count against the cap though most of their pages are never touched.
  constexpr uint64_t kLeastCap = uint64_t{2} << 30;
  const uint64_t available = available_host_bytes();
  rlimit limit{};
  if (available == kUnlimited || getrlimit(RLIMIT_DATA, &limit) != 0) return;
  limit.rlim_cur =
      std::min<rlim_t>(limit.rlim_cur, own_bytes("VmData:") + std::max(available, kLeastCap));
  setrlimit(RLIMIT_DATA, &limit);
}

std::string too_large_message(double needed, uint64_t available, const std::string& kind) {
  return fmt::format("too large for the memory at hand: it needs {} of {} memory, and {} is free",
                     bytes_text(needed), kind, bytes_text(static_cast<double>(available)));
}

void require_host_bytes(double needed) {
  // Reading the limits takes longer than a small case does.
  constexpr double kAlwaysFitsBytes = 0x1p24;
  if (needed < kAlwaysFitsBytes) return;
  const uint64_t available = available_host_bytes();
  if (needed > static_cast<double>(available))
    throw RunFailure(RunStatus::too_large, too_large_message(needed, available, "host"));
}

}  // namespace attndiff
