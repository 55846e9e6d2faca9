#include "reports/formats/kernel_table.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "cases/text.hpp"
#include "reports/formats/result_text.hpp"
#include "reports/kernel_names.hpp"

namespace attndiff {
namespace {

struct KernelUse {
  std::string name;
  std::array<int64_t, kVerdictCount> verdicts{};
  int64_t cases = 0;
  int64_t failures = 0;
  const StoredResult* example = nullptr;  // the smallest that fails, or else the smallest
  std::tuple<bool, int64_t, int64_t, int64_t> rank_of_example{};

  void add(const StoredResult& result, const FailurePolicy& policy) {
    const Case c = result.axes();
    const std::tuple rank(!policy.fails(result.verdict()), c.kv_len, query_length(c),
                          c.batch * c.heads);
    ++verdicts[static_cast<size_t>(result.verdict())];
    ++cases;
    failures += policy.fails(result.verdict()) ? 1 : 0;
    if (example != nullptr && rank >= rank_of_example) return;
    example = &result;
    rank_of_example = rank;
  }

  std::string verdicts_text() const {
    std::vector<std::string> counts;
    for (size_t i = kVerdictCount; i-- > 0;) {
      if (verdicts[i] > 0)
        counts.push_back(with_commas(verdicts[i]) + " " + std::string(kVerdictNames[i]));
    }
    return join(counts, ", ");
  }
};

std::vector<KernelUse> kernel_uses(const StoredRun& run) {
  const FailurePolicy policy = run.policy();
  std::map<std::string_view, std::map<std::string, KernelUse>> by_implementation;
  for (const StoredResult& result : run.results) {
    for (const std::string& name : result.kind->kernels_or_path())
      by_implementation[result.implementation()][name].add(result, policy);
  }
  std::vector<KernelUse> uses;
  for (const auto& [implementation, by_name] : by_implementation) {
    std::vector<std::string> names;
    for (const auto& [name, use] : by_name) names.push_back(name);
    const std::vector<std::string> shortened = short_kernel_names(names);
    for (size_t i = 0; i < names.size(); ++i)
      uses.emplace_back(by_name.at(names[i])).name = shortened[i];
  }
  return uses;
}

}  // namespace

ReportTable kernel_table(const StoredRun& run, size_t most_rows) {
  std::vector<KernelUse> uses = kernel_uses(run);
  std::ranges::stable_sort(uses, std::greater(), [](const KernelUse& use) {
    return std::pair(static_cast<double>(use.failures) / static_cast<double>(use.cases), use.cases);
  });
  ReportTable table("Kernels", {"implementation", "kernel", "cases", "verdicts", "for example"},
                    "llrll");
  for (const KernelUse& use : uses) {
    table.add({use.example->implementation(), use.name, with_commas(use.cases), use.verdicts_text(),
               case_name(use.example->axes())},
              most_rows);
  }
  return table;
}

}  // namespace attndiff
