#include "oracles/softmax/row_bundles.hpp"

#include "oracles/row_sample.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

TEST_CASE("the tasks cover each row's keys once, and none has a large share of the work") {
  const std::string shape =
      GENERATE("q_len=same kv_len=4096 heads=8 kv_heads=8", "kv_len=1048576 heads=1 kv_heads=1",
               "q_len=3 kv_len=1048576 heads=8 kv_heads=2");
  INFO(shape);
  const Problem problem = problems_of(parse_case(shape))[0];
  const std::vector<RowId> rows = all_rows(problem);
  const BundledRows work = bundle_rows(problem, rows);
  std::vector<int64_t> covered(rows.size());
  int64_t total = 0;
  int64_t largest = 0;
  for (const BundleTask& task : work.tasks) {
    int64_t pairs = 0;
    for (const size_t index : work.bundles[task.bundle].indices) {
      const KeyRange keys = problem.keys_of(rows[index]);
      const KeyRange both{std::max(keys.first, task.keys.first), std::min(keys.end, task.keys.end)};
      covered[index] += both.count();
      pairs += both.count();
    }
    total += pairs;
    largest = std::max(largest, pairs);
  }
  size_t exact = 0;
  for (size_t i = 0; i < rows.size(); ++i) exact += covered[i] == problem.keys_of(rows[i]).count();
  CHECK(exact == rows.size());
  CHECK(largest * 32 < total);
}

}  // namespace
}  // namespace attndiff
