// dump_oracle CASE: writes the first sequence's Q, K, V and sinks, and the oracle's output, to
// standard output as raw doubles.
#include <cstdio>

#include "oracles/eigen_oracle.hpp"
#include "oracles/row_sample.hpp"

int main(int argc, char** argv) {
  using namespace attndiff;
  if (argc != 2) return 2;
  const Problem problem = problems_of(parse_case(argv[1]))[0];
  std::vector<double> numbers;
  for (const Role role : {Role::q, Role::k, Role::v}) {
    const bool is_query = role == Role::q;
    for (int64_t head = 0; head < (is_query ? problem.heads : problem.kv_heads); ++head) {
      for (int64_t i = 0; i < (is_query ? problem.sequences[0].q : problem.sequences[0].kv); ++i) {
        numbers.resize(numbers.size() + problem.head_dim);
        read_input(problem, role, 0, head, i, &numbers[numbers.size() - problem.head_dim]);
      }
    }
  }
  for (int64_t head = 0; head < problem.heads; ++head) numbers.push_back(problem.sink_of(head));
  const Truth truth = eigen_oracle(problem, all_rows(problem));
  numbers.insert(numbers.end(), truth.outputs.begin(), truth.outputs.end());
  return std::fwrite(numbers.data(), sizeof(double), numbers.size(), stdout) == numbers.size() ? 0
                                                                                               : 1;
}
