#include <cmath>

#include "tests/kernels/dense_call.hpp"
#include "tests/kernels/loaded_plugin.hpp"
#include "tests/support/catch.hpp"

namespace attndiff::testing {
namespace {

constexpr int64_t kQueries = 128;
constexpr int64_t kKeys = 256;

/// One head of two channels, whose scores are all 0: each query is (1, 0), and key j is (0, j).
/// Its value is j too, and d_out is 1. So dS is (j - mean) / kKeys.
struct EvenPrefill {
  static constexpr double kMean = (kKeys - 1) / 2.0;

  EvenPrefill() {
    auto* q = add("q", kQueries, 2);
    auto* k = add("k", kKeys, 2);
    auto* v = add("v", kKeys, 1);
    for (int64_t i = 0; i < kQueries; ++i) q[2 * i] = 1;
    for (int64_t j = 0; j < kKeys; ++j) v[j] = k[2 * j + 1] = static_cast<float>(j);
    std::fill_n(add("out", kQueries, 1), kQueries, kMean);
    std::fill_n(add("d_out", kQueries, 1), kQueries, 1);
    std::fill_n(call.add<float>("lse", Format::fp32, {1, 1, kQueries}), kQueries, std::log(kKeys));
    call.set_real("scale", 1);
  }

  float* add(const char* name, int64_t rows, int64_t channels) {
    return call.add<float>(name, Format::fp32, {1, 1, rows, channels});
  }

  /// `times` is how often the last 64 queries count with keys 128 to 191, in `spoiled` alone.
  void expect(const std::string& spoiled, int times) const {
    std::vector<double> want_dq(kQueries);
    std::vector<double> want_dk(kKeys);
    std::vector<double> want_dv(kKeys);
    for (int64_t i = 0; i < kQueries; ++i) {
      for (int64_t j = 0; j < kKeys; ++j) {
        const double extra = i >= 64 && j / 64 == 2 ? times - 1 : 0;
        const auto key = static_cast<double>(j);
        want_dq[i] += (spoiled == "dq" ? 1 + extra : 1) * (key - kMean) * key / kKeys;
        want_dk[j] += (spoiled == "dk" ? 1 + extra : 1) * (key - kMean) / kKeys;
        want_dv[j] += (spoiled == "dv" ? 1 + extra : 1) / kKeys;
      }
    }
    const auto wrong_rows = [](const std::vector<double>& want, const float* got, int64_t stride) {
      int64_t count = 0;
      for (int64_t row = 0; row < std::ssize(want); ++row)
        count += std::abs(got[row * stride] - want[row]) <= 1e-5 * std::abs(want[row]) ? 0 : 1;
      return count;
    };
    CHECK(wrong_rows(want_dq, dq + 1, 2) == 0);
    CHECK(wrong_rows(want_dk, dk, 2) == 0);
    CHECK(wrong_rows(want_dv, dv, 1) == 0);
  }

  DenseCall call{"attention_backward"};
  float* dq = add("dq", kQueries, 2);
  float* dk = add("dk", kKeys, 2);
  float* dv = add("dv", kKeys, 1);
};

TEST_CASE("the backward control gives the gradients of even weights at either wave size") {
  const EvenPrefill prefill;
  LoadedPlugin plugin("cpu/libbackward.so", {{"host_wave_size", GENERATE("32", "64")}});
  plugin.expect_ok(plugin.execute(prefill.call.call()));
  prefill.expect("", 1);
}

TEST_CASE("a tile's fault moves one gradient by exactly one tile") {
  const std::string gradient = GENERATE("dq", "dk", "dv");
  const int times = GENERATE(0, 2);
  const std::string fault = gradient + (times == 0 ? "-tile-lost" : "-tile-repeated");
  const EvenPrefill prefill;
  LoadedPlugin plugin("cpu/libseeded.so",
                      {{"fault", fault.c_str()}, {"wraps", "cpu/libbackward.so"}});
  plugin.expect_ok(plugin.execute(prefill.call.call()));
  prefill.expect(gradient, times);
}

TEST_CASE("the backward control's forward pass has the bits of fused") {
  const Scenario scenario = mixed_scenario(3);
  CHECK(LoadedPlugin("cpu/libbackward.so").run(scenario) ==
        LoadedPlugin("cpu/libfused.so").run(scenario));
}

TEST_CASE("the backward control refuses the gradient of an input that the call lacks") {
  EvenPrefill prefill;
  prefill.call.add<float>("d_sinks", Format::fp32, {1});
  LoadedPlugin plugin("cpu/libbackward.so");
  CHECK(plugin.supports(prefill.call.call()) == ATTNDIFF_REFUSED);
  CHECK(plugin.said("d_sinks needs sinks"));
}

}  // namespace
}  // namespace attndiff::testing
