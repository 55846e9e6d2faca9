#include <cmath>
#include <cstdlib>
#include <cstring>

#include "cases/input_error.hpp"
#include "oracles/row_sample.hpp"
#include "oracles/simd/simd_level.hpp"
#include "oracles/softmax/eigen_oracle.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

class ForcedLevel {
 public:
  explicit ForcedLevel(std::string_view name) {
    if (const char* value = std::getenv("ATTNDIFF_SIMD")) before_ = value;
    setenv("ATTNDIFF_SIMD", std::string(name).c_str(), 1);
  }
  ~ForcedLevel() { setenv("ATTNDIFF_SIMD", before_.c_str(), 1); }

 private:
  std::string before_;
};

TEST_CASE("the widest level is the default, and ATTNDIFF_SIMD forces another or is refused") {
  const ForcedLevel unset("");
  CHECK(simd_level().name == usable_simd_levels().back().name);
  for (const SimdLevel& level : usable_simd_levels()) {
    const ForcedLevel forced(level.name);
    CHECK(simd_level().math == level.math);
  }
  const ForcedLevel unknown("sse9");
  CHECK_THROWS_AS(simd_level(), InputError);
}

TEST_CASE("every level generates the bits of read_input") {
  const std::string inputs = GENERATE("normal", "peaked", "offset", "outlier", "ramp", "needle",
                                      "telescope", "telescope-low");
  const std::string format = GENERATE("dtype=fp16", "dtype=bf16", "dtype=fp32", "kv_dtype=int8");
  INFO(inputs << " " << format);
  const Problem problem = problems_of(
      parse_case("q_len=same kv_len=99 head_dim=95 inputs=" + inputs + " " + format))[0];
  for (const SimdLevel& level : usable_simd_levels()) {
    const ForcedLevel forced(level.name);
    const InputSource source = generated_inputs(problem);
    int different = 0;
    for (const Role role : {Role::q, Role::k, Role::v}) {
      for (int64_t position = 0; position < 99; ++position) {
        std::array<uint64_t, 96> bits[2];
        std::array<double, 96> rows[2] = {};
        read_input(problem, role, 0, 0, position, rows[0].data());
        source.read(role, 0, 0, position, rows[1].data());
        std::memcpy(bits, rows, sizeof bits);
        different += bits[0] != bits[1];
      }
    }
    CHECK(different == 0);
  }
}

TEST_CASE("every level gives the same rows and statistics") {
  const std::string shape = GENERATE(
      "q_len=same kv_len=300 heads=1 head_dim=64", "kv_len=5000 heads=7 kv_heads=1 inputs=peaked",
      "q_len=70 kv_len=600 heads=1 head_dim=37 v_head_dim=5 window=290 sinks=true inputs=ramp",
      "q_len=20 kv_len=300 heads=2 head_dim=8 mask=boolean masked_rows=true alibi=true softcap=5",
      "q_len=9 kv_len=4 inputs=needle");
  const Problem problem = problems_of(parse_case(shape))[0];
  const std::vector<RowId> rows = all_rows(problem);
  const ForcedLevel baseline("baseline");
  const Truth expected = eigen_oracle(problem, rows);
  for (const SimdLevel& level : usable_simd_levels()) {
    INFO(shape << " " << level.name);
    const ForcedLevel forced(level.name);
    const Truth truth = eigen_oracle(problem, rows);
    int different = 0;
    const auto compare = [&](double a, double b) {
      const bool same = a == b || std::abs(a - b) < 1e-12 * (1 + std::abs(b));
      different += !same;
    };
    for (size_t i = 0; i < truth.outputs.size(); ++i)
      compare(truth.outputs[i], expected.outputs[i]);
    for (size_t i = 0; i < rows.size(); ++i) {
      different += truth.stats[i].visible_keys != expected.stats[i].visible_keys;
      different += truth.stats[i].octaves != expected.stats[i].octaves;
      for (const auto field :
           {&RowStats::spread, &RowStats::weight_norm, &RowStats::max_weight, &RowStats::sink_share,
            &RowStats::log_sum_exp, &RowStats::mean_key_norm, &RowStats::mean_abs_score,
            &RowStats::value_norm, &RowStats::value_sum_norm, &RowStats::top_weight}) {
        compare(truth.stats[i].*field, expected.stats[i].*field);
      }
    }
    CHECK(different == 0);
  }
}

TEST_CASE("at every level a hidden key adds to no sum, even if it is not finite") {
  const Problem problem = problems_of(parse_case("kv_len=700 heads=1 head_dim=4"))[0];
  // Of each 7 keys the first is hidden, and the others have weights in the ratio 1, 1/2, ... 1/32.
  InputSource source;
  source.read = [](Role role, int64_t, int64_t, int64_t position, double* out) {
    const bool hidden = position % 7 == 0;
    std::fill_n(out, 4, role == Role::q ? 0 : !hidden ? 1 : role == Role::k ? NAN : 1e30);
  };
  source.add_mask = [](const RowId&, KeyRange keys, double* scores) {
    for (int64_t key = keys.first; key < keys.end; ++key)
      *scores++ = key % 7 == 0 ? -INFINITY : (0.5 - key % 7) * std::log(2.0);
  };
  for (const SimdLevel& level : usable_simd_levels()) {
    INFO(level.name);
    const ForcedLevel forced(level.name);
    const Truth truth = eigen_oracle(problem, all_rows(problem), source);
    const RowStats& stats = truth.stats[0];
    CHECK(truth.output(0)[3] == Approx(1).epsilon(1e-13));
    CHECK(stats.visible_keys == 600);
    CHECK(stats.max_weight == Approx(32.0 / 6300).epsilon(1e-13));
    CHECK(stats.mean_key_norm == Approx(2).epsilon(1e-13));
    CHECK(stats.value_norm == std::sqrt(2400.0));
    CHECK(stats.value_sum_norm == 1200);
    CHECK(stats.octaves == std::array<uint32_t, kWeightOctaves>{100, 100, 100, 100, 100, 100});
  }
}

}  // namespace
}  // namespace attndiff
