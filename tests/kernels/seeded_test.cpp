#include <cmath>

#include "kernels/faults/trigger.hpp"
#include "tests/kernels/dense_call.hpp"
#include "tests/kernels/loaded_plugin.hpp"
#include "tests/support/catch.hpp"

namespace attndiff::testing {
namespace {

LoadedPlugin seeded(const char* fault, std::vector<attndiff_option> options = {},
                    const faults::Trigger& trigger = {}) {
  const std::string text = trigger.encoded();
  options.insert(
      options.end(),
      {{"fault", fault}, {"wraps", "cpu/libeigen.so"}, {faults::kTriggerOption, text.c_str()}});
  return LoadedPlugin("cpu/libseeded.so", options);
}

/// One query of zeros, which weighs its keys evenly. Key j has the value j.
struct EvenDecode {
  explicit EvenDecode(int64_t keys) {
    q = call.add<float>("q", Format::fp32, {1, 1, 1, 1});
    k = call.add<float>("k", Format::fp32, {1, 1, keys, 1});
    auto* v = call.add<float>("v", Format::fp32, {1, 1, keys, 1});
    for (int64_t j = 0; j < keys; ++j) v[j] = static_cast<float>(j);
    out = call.add<float>("out", Format::fp32, {1, 1, 1, 1});
    call.set_real("scale", 1);
  }

  double run(LoadedPlugin plugin) const {
    plugin.expect_ok(plugin.execute(call.call()));
    return *out;
  }

  DenseCall call{"attention"};
  float *q, *k, *out;
};

bool is_near(double actual, double expected) {
  return std::abs(actual - expected) <= 1e-6 * expected;
}

TEST_CASE("the faulty kernel is right until a fault is seeded") {
  const Scenario s{.sequences = {{19, 300}, {3, 50}, {2, 0}},
                   .causal = GENERATE(true, false),
                   .window = GENERATE(70, 1000),
                   .layout = GENERATE(Layout::left_padded, Layout::packed, Layout::paged)};
  CHECK(error_ratio(s, seeded("none").run(s)) <= 1);
}

TEST_CASE("a small loss takes exactly the keys that its parameter names") {
  const EvenDecode decode(200);
  constexpr double kSum = 199.0 * 200 / 2;
  CHECK(is_near(decode.run(seeded("key-skipped", {{"position", "407"}})), (kSum - 7) / 199));
  CHECK(is_near(decode.run(seeded("key-counted-twice", {{"position", "7"}})), (kSum + 7) / 201));
  CHECK(is_near(decode.run(seeded("page-lost", {{"page", "1"}})), (kSum - 16 * 23.5) / 184));
  // The third tile after the first holds 8 keys, each of which reads the value 64 before it.
  CHECK(is_near(decode.run(seeded("stale-v-tile", {{"tile", "2"}})), (kSum - 8 * 64) / 200));
  CHECK(is_near(decode.run(seeded("unmasked-tail")), kSum / 256));
}

TEST_CASE("the last split is lost, and a sink is counted as often as asked") {
  EvenDecode decode(256);
  decode.call.set("splits", 4);
  CHECK(is_near(decode.run(seeded("last-split-lost")), 191.0 / 2));
  decode.call.add<float>("sinks", Format::fp32, {1});
  CHECK(is_near(decode.run(seeded("sink-counted-twice", {{"times", "5"}})), 255.0 * 128 / 261));
}

TEST_CASE("an offset wraps only from its limit on") {
  CHECK(is_near(EvenDecode(4096).run(seeded("u32-offset-wrap", {{"bits", "12"}})), 4095.0 / 2));
  CHECK(is_near(EvenDecode(8192).run(seeded("u32-offset-wrap", {{"bits", "12"}})), 4095.0 / 2));
  CHECK(is_near(EvenDecode(8192).run(seeded("u32-offset-wrap")), 8191.0 / 2));
}

TEST_CASE("a graph's fault keeps what its first call saw") {
  EvenDecode decode(10);
  decode.k[0] = 100;
  decode.call.set("graph", 1);
  auto* kv_lens = decode.call.add<int32_t>("kv_lens", Format::int32, {1});
  const bool keeps_lengths = GENERATE(true, false);
  LoadedPlugin plugin = seeded(keeps_lengths ? "graph-stale-lengths" : "graph-stale-pointer");
  const attndiff_call call = decode.call.call();
  void* self = plugin.description.self;
  void* plan = nullptr;
  plugin.expect_ok(plugin.table->prepare(self, &call, &plan, plugin.fresh_reply()));
  *kv_lens = 4;
  plugin.expect_ok(plugin.table->enqueue(self, plan, &call, plugin.fresh_reply()));
  *kv_lens = 10;
  *decode.q = -1;  // which hides key 0
  plugin.expect_ok(plugin.table->enqueue(self, plan, &call, plugin.fresh_reply()));
  plugin.table->release(self, plan);
  CHECK(is_near(*decode.out, keeps_lengths ? 2 : 4.5));
}

TEST_CASE("faults of speed leave the output right") {
  const EvenDecode decode(100);
  const char* fault = GENERATE("runs-on-host", "one-split", "redundant-passes");
  CHECK(is_near(decode.run(seeded(fault)), 49.5));
}

TEST_CASE("a chance strikes about that share of calls") {
  const EvenDecode decode(4);
  LoadedPlugin plugin = seeded("zero-output", {{"seed", "5"}}, {.chance = 0.2});
  int struck = 0;
  for (int i = 0; i < 1000; ++i) struck += decode.run(plugin) == 0 ? 1 : 0;
  // Four standard deviations.
  CHECK(std::abs(struck - 200) < 51);
}

}  // namespace
}  // namespace attndiff::testing
