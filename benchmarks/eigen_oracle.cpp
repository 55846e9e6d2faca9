// Times the Eigen oracle or the CPU's screen on one case, generation and budgets' sums included,
// and prints JSON.
#include "oracles/softmax/eigen_oracle.hpp"

#include <cstdio>
#include <ctime>
#include <string>

#include "benchmarks/program.hpp"
#include "cases/input_error.hpp"
#include "oracles/row_sample.hpp"
#include "oracles/screen/cpu_screen.hpp"
#include "oracles/simd/simd_level.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

int64_t positive_count(const std::string& name, const std::string& text) {
  const bool is_number = !text.empty() && text.size() < 10 &&
                         text.find_first_not_of("0123456789") == std::string::npos;
  if (!is_number || std::stoll(text) == 0)
    throw InputError(name + " is '" + text + "'; it must be a whole number from 1 to 999999999");
  return std::stoll(text);
}

void time_oracle(const std::vector<std::string>& given) {
  std::vector<std::string> arguments = given;
  const bool screens = take_flag(arguments, "--screen");
  if (arguments.empty() || arguments.size() > 3)
    throw InputError("usage: benchmark-eigen-oracle [--screen] 'AXIS=VALUE ...' [REPEATS [ROWS]]");
  const Problem problem = problems_of(parse_case(arguments[0])).front();
  const int64_t repeats = arguments.size() > 1 ? positive_count("REPEATS", arguments[1]) : 5;
  const std::vector<RowId> rows = arguments.size() > 2
                                      ? sample_rows(problem, positive_count("ROWS", arguments[2]))
                                      : all_rows(problem);
  int64_t pairs = 0;
  for (const RowId& row : rows) pairs += problem.keys_of(row).count();
  const auto work = [&] {
    if (screens) {
      cpu_screen(problem, rows);
    } else {
      eigen_oracle(problem, rows, false);
    }
  };
  work();

  std::vector<double> seconds;
  std::vector<double> cpu_seconds;
  for (int64_t i = 0; i < repeats; ++i) {
    const std::clock_t cpu_start = std::clock();
    seconds.push_back(seconds_for(work));
    cpu_seconds.push_back(static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC);
  }
  std::printf(R"({"seconds": %.6g, "cpu_seconds": %.6g, "rows": %zu, "pairs": %lld, )"
              R"("threads": %d, "simd": "%s"})"
              "\n",
              median(seconds), median(cpu_seconds), rows.size(), static_cast<long long>(pairs),
              thread_count(), std::string(simd_level().name).c_str());
}

}  // namespace
}  // namespace attndiff

int main(int argc, char** argv) {
  return attndiff::run_benchmark(argc, argv, attndiff::time_oracle);
}
