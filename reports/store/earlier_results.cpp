#include "reports/store/earlier_results.hpp"

#include <algorithm>

#include "cases/input_error.hpp"
#include "numeric/hash.hpp"
#include "reports/store/result_line.hpp"

namespace attndiff {
namespace {

uint64_t result_key(const std::string& implementation, const Case& c) {
  return hash_at(case_id(c), std::hash<std::string>()(implementation));
}

}  // namespace

void EarlierResults::open(StoredRun run) {
  run.record.exit_code.reset();
  for_each_result(run, [this](Result&& result, int64_t offset) {
    places_.emplace_back(result_key(result.implementation, result.axes), offset);
  });
  std::ranges::sort(places_);
  path_ = run.folder / "results.jsonl";
  file_.open(path_, std::ios::binary);
}

std::optional<Result> EarlierResults::find(const std::string& implementation, const Case& c) const {
  if (places_.empty()) return std::nullopt;
  const uint64_t key = result_key(implementation, c);
  const auto found =
      std::ranges::equal_range(places_, key, {}, &std::pair<uint64_t, int64_t>::first);
  if (found.empty()) return std::nullopt;
  std::string line;
  {
    const std::lock_guard lock(reading_);
    std::getline(file_.seekg(found.back().second), line);
  }
  Result result = located_at(path_.string(), [&] { return parse_result(line, nullptr); });
  if (result_key(result.implementation, result.axes) != key)
    throw std::runtime_error(path_.string() + " changed while the run was being resumed");
  return result;
}

}  // namespace attndiff
