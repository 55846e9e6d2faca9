#include <algorithm>

#include "numeric/ggml_blocks.hpp"
#include "tests/kernels/dense_call.hpp"
#include "tests/kernels/loaded_plugin.hpp"
#include "tests/support/catch.hpp"

namespace attndiff::testing {
namespace {

constexpr int64_t kRows = 80;
constexpr int64_t kCapacity = 200;
constexpr int64_t kChannels = 64;

/// One sequence with one head, on a cache of zeros.
struct Step : DenseCall {
  Step(int32_t kv_len, int64_t total_len, Format cache = Format::fp32)
      : DenseCall("cached_attention"),
        k_new(add_noise("k_new", {1, 1, kRows, kChannels})),
        k(add<uint8_t>("k", cache, {1, 1, kCapacity, kChannels})),
        out(add<float>("out", Format::fp32, {1, 1, kRows, kChannels})) {
    add_noise("q", {1, 1, kRows, kChannels});
    add_noise("v_new", {1, 1, kRows, kChannels});
    add<uint8_t>("v", cache, {1, 1, kCapacity, kChannels});
    *add<int32_t>("kv_lens", Format::int32, {1}) = kv_len;
    set("total_len", total_len);
    set("causal", 1);
    set_real("scale", 0.125);
  }

  /// Quarter turns of every pair, at every position.
  void add_rope(int64_t positions, int64_t pairs) {
    add<float>("rope_cos", Format::fp32, {positions, pairs});
    std::fill_n(add<float>("rope_sin", Format::fp32, {positions, pairs}), positions * pairs, 1.0F);
  }

  const float* k_new;
  const uint8_t* k;
  const float* out;
};

TEST_CASE("each bad window is refused with its own reason, and the cache is untouched") {
  struct Bad {
    int32_t kv_len;
    int64_t total_len;
    const char* reason;
  };
  LoadedPlugin plugin("cpu/libfused.so");
  for (const Bad bad :
       {Bad{81, 80, "first prompt"}, Bad{-1, 80, "first prompt"}, Bad{70, 100, "past is negative"},
        Bad{70, 70, "past is negative"}, Bad{90, 100, "largest of kv_lens is 90"},
        Bad{201, 201, "capacity is 200"}, Bad{151, 151, "only 150 positions"}}) {
    Step step(bad.kv_len, bad.total_len);
    step.add_rope(150, 8);
    const auto before = step.bytes("k");
    INFO(bad.reason);
    CHECK(plugin.execute(step.call()) == ATTNDIFF_REFUSED);
    CHECK(plugin.said(bad.reason));
    CHECK((step.bytes("k") == before && step.bytes("v") == before));
  }
}

TEST_CASE("padding changes no bit of the real rows, and is not appended") {
  LoadedPlugin plugin(GENERATE("cpu/libfused.so", "cpu/libdecomposed.so"));
  const Step full(kRows, kRows);
  REQUIRE(plugin.execute(full.call()) == ATTNDIFF_OK);
  for (const int32_t tokens : {0, 1, 33, 64, 79}) {
    const Step padded(tokens, kRows);
    REQUIRE(plugin.execute(padded.call()) == ATTNDIFF_OK);
    CHECK(std::equal(padded.out, padded.out + tokens * kChannels, full.out));
    CHECK(std::all_of(padded.k + tokens * kChannels * 4, padded.k + kCapacity * kChannels * 4,
                      [](uint8_t byte) { return byte == 0; }));
  }
}

TEST_CASE("a quarter turn takes (x, y) to (-y, x), in either pairing") {
  LoadedPlugin plugin(GENERATE("cpu/libsplitkv.so", "cpu/libeigen.so"));
  const bool interleaved = GENERATE(false, true);
  Step step(kRows + 5, kRows + 5);
  step.add_rope(kCapacity, 20);
  if (interleaved) step.set("rope_interleaved", 1);
  REQUIRE(plugin.execute(step.call()) == ATTNDIFF_OK);

  std::vector<float> expected(step.k_new, step.k_new + kChannels);
  for (int pair = 0; pair < 20; ++pair) {
    const int x = interleaved ? 2 * pair : pair;
    const int y = interleaved ? x + 1 : x + 20;
    expected[x] = -step.k_new[y];
    expected[y] = step.k_new[x];
  }
  const float* stored = reinterpret_cast<const float*>(step.k) + 5 * kChannels;
  CHECK(std::equal(expected.begin(), expected.end(), stored));
}

TEST_CASE("a ggml cache holds each appended value to within one step") {
  LoadedPlugin plugin("cpu/libfused.so");
  const Format format = GENERATE(Format::q8_0, Format::q4_0);
  const Step step(kRows, kRows, format);
  REQUIRE(plugin.execute(step.call()) == ATTNDIFF_OK);
  float worst = 0;
  for (int i = 0; i < kRows * kChannels; ++i) {
    const float stored = decode_block_value(format, step.k + i / 32 * bytes_of(format), i % 32);
    worst = std::max(worst, std::abs(stored - step.k_new[i]));
  }
  CHECK(worst <= (format == Format::q8_0 ? 1.0F / 127 : 1.0F / 8));
}

TEST_CASE("asking for the log-sum-exp changes no bit of the output") {
  LoadedPlugin plugin(GENERATE("cpu/libfused.so", "cpu/libsplitkv.so", "cpu/libdecomposed.so"));
  const Step without(kRows, kRows);
  Step with(kRows, kRows);
  with.add<float>("lse", Format::fp32, {1, 1, kRows});
  REQUIRE(plugin.execute(without.call()) == ATTNDIFF_OK);
  REQUIRE(plugin.execute(with.call()) == ATTNDIFF_OK);
  CHECK((with.bytes("out") == without.bytes("out")));
}

}  // namespace
}  // namespace attndiff::testing
