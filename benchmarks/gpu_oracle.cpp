// Times the GPU oracle on every row of one case, generation and budgets' sums included, checks a
// sample against Eigen, and prints JSON.
#include <dlfcn.h>

#include <cstdio>

#include "benchmarks/program.hpp"
#include "cases/input_error.hpp"
#include "oracles/gpu/oracle_module.hpp"
#include "oracles/row_sample.hpp"
#include "oracles/softmax/eigen_oracle.hpp"

namespace attndiff {
namespace {

void check(OracleModule::Error error) {
  if (error != nullptr) throw std::runtime_error(error);
}

/// The worst relative L2 distance from Eigen.
double distance_from_eigen(OracleModule& oracle, const Problem& problem,
                           std::span<const RowTile> tiles) {
  const std::vector<RowId> rows = audit_rows(problem);
  const Truth truth = eigen_oracle(problem, rows);
  std::vector<double> output(problem.v_head_dim);
  double worst = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    RowStats stats;
    check(oracle.read_truth(0, index_in(tiles, problem.group(), rows[i]).value(), output.data(),
                            &stats));
    double squares = 0;
    for (size_t c = 0; c < output.size(); ++c)
      squares += std::pow(output[c] - truth.output(i)[c], 2);
    const double distance = std::sqrt(squares) / truth.stats[i].output_norm;
    if (!(distance <= worst)) worst = distance;
  }
  return worst;
}

void time_oracle(const std::vector<std::string>& arguments) {
  if (arguments.size() != 2)
    throw InputError("usage: benchmark-gpu-oracle LIBRARY 'AXIS=VALUE ...'");
  void* library = dlopen(arguments[0].c_str(), RTLD_NOW);
  void* entry = library != nullptr ? dlsym(library, "attndiff_oracle_module") : nullptr;
  if (entry == nullptr) throw InputError(dlerror());
  OracleModule& oracle = *reinterpret_cast<decltype(&attndiff_oracle_module)>(entry)();
  bool has_matrix_instructions = false;
  check(oracle.open(64, &has_matrix_instructions));

  const Problem problem = problems_of(parse_case(arguments[1])).front();
  const std::vector<RowTile> tiles = sample_tiles(problem, problem.row_count());
  const auto solve = [&] { check(oracle.solve(0, problem, tiles, false)); };
  solve();
  const double seconds = median({seconds_for(solve), seconds_for(solve), seconds_for(solve)});
  std::printf("{\"seconds\": %.6g, \"bytes\": %lld, \"from_eigen\": %.3g}\n", seconds,
              static_cast<long long>(oracle.peak_bytes()),
              distance_from_eigen(oracle, problem, tiles));
}

}  // namespace
}  // namespace attndiff

int main(int argc, char** argv) {
  return attndiff::run_benchmark(argc, argv, attndiff::time_oracle);
}
