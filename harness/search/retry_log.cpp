#include "harness/search/retry_log.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "cases/text.hpp"

namespace attndiff {

RetryLog::RetryLog(const std::filesystem::path& folder) : path_(folder / "retries.log") {
  std::ifstream file(path_);
  for (std::string line; std::getline(file, line);) {
    uint64_t probe = 0;
    int64_t attempt = 0;
    std::string name;
    std::istringstream(line) >> std::hex >> probe >> std::dec >> attempt >> name;
    const auto* const found = std::ranges::find(kVerdictNames, name);
    if (found != kVerdictNames.end())
      verdicts_[{probe, attempt}] = static_cast<Verdict>(found - kVerdictNames.begin());
  }
}

std::optional<Verdict> RetryLog::find(uint64_t probe, int64_t attempt) const {
  const auto found = verdicts_.find({probe, attempt});
  return found == verdicts_.end() ? std::nullopt : std::optional(found->second);
}

void RetryLog::add(uint64_t probe, int64_t attempt, Verdict verdict) {
  if (find(probe, attempt) == verdict) return;
  verdicts_[{probe, attempt}] = verdict;
  std::ofstream file(path_, std::ios::app);
  // The line break comes first, so that a torn line does not swallow this one.
  file << '\n' << hex64(probe) << ' ' << attempt << ' ' << name_of(verdict) << std::flush;
  if (!file) throw std::runtime_error("cannot write " + path_.string());
}

}  // namespace attndiff
