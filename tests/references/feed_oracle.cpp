// feed_oracle: runs the Eigen oracle on one sequence of given tensors, and writes `out` and `lse`.
// It reads q, k and v as [heads, length, channels], `mask` as [heads, q_len, kv_len] to be added,
// and the options under their names in attndiff/plugin.h.
#include <algorithm>

#include "tests/references/write_truth.hpp"

namespace attndiff {
namespace {

using Arrays = std::map<std::string, NamedArray>;

Problem problem_of(const Arrays& given) {
  const auto real = [&](const char* name, double if_absent) {
    return given.contains(name) ? given.at(name).values[0] : if_absent;
  };
  const auto integer = [&](const char* name, int64_t if_absent) {
    return static_cast<int64_t>(real(name, static_cast<double>(if_absent)));
  };
  const std::vector<int64_t>& q = given.at("q").shape;
  const std::vector<int64_t>& v = given.at("v").shape;
  Problem problem;
  problem.sequences = {{q[1], v[1]}};
  problem.heads = q[0];
  problem.kv_heads = v[0];
  problem.head_dim = q[2];
  problem.v_head_dim = v[2];
  problem.mask = {.causal = integer("causal", 0) != 0,
                  .window = integer("window", 0),
                  .window_right = integer("window_right", Mask::kOpen),
                  .top_left = integer("top_left", 0) != 0};
  problem.scale = given.at("scale").values[0];
  problem.softcap = real("softcap", 0);
  if (given.contains("sinks")) {
    for (const double sink : given.at("sinks").values)
      problem.sinks.push_back(static_cast<float>(sink));
  }
  return problem;
}

const double* row_in(const NamedArray& array, int64_t head, int64_t position) {
  return &array.values[(head * array.shape[1] + position) * array.shape[2]];
}

InputSource source_of(const Arrays& given) {
  InputSource source;
  source.read = [&given](Role role, int64_t, int64_t head, int64_t position, double* out) {
    const NamedArray& array = given.at(role == Role::q ? "q" : role == Role::k ? "k" : "v");
    std::copy_n(row_in(array, head, position), array.shape[2], out);
  };
  if (!given.contains("mask")) return source;
  source.add_mask = [&given](const RowId& row, KeyRange keys, double* scores) {
    const double* mask = row_in(given.at("mask"), row.head, row.query) + keys.first;
    for (int64_t j = 0; j < keys.count(); ++j) scores[j] += mask[j];
  };
  return source;
}

}  // namespace
}  // namespace attndiff

int main() {
  using namespace attndiff;
  const Arrays given = read_arrays();
  const Problem problem = problem_of(given);
  write_truth("", {problem.heads, problem.sequences[0].q},
              eigen_oracle(problem, rows_of_sequence(problem, 0), source_of(given)));
  return std::cout.flush() ? 0 : 1;
}
