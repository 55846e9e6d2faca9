#include "kernels/faults/trigger.hpp"
#include "tests/kernels/dense_call.hpp"
#include "tests/kernels/loaded_plugin.hpp"
#include "tests/support/catch.hpp"

namespace attndiff::testing {
namespace {

LoadedPlugin lost_key(const char* wraps, double from = 1) {
  const std::string trigger = faults::Trigger{{{.name = "kv_len", .least = from}}}.encoded();
  return LoadedPlugin("cpu/libseeded.so",
                      {{"wraps", wraps}, {faults::kTriggerOption, trigger.c_str()}});
}

DenseCall decode_of_ten_keys() {
  DenseCall call("attention");
  call.add_noise("q", {1, 1, 1, 8});
  call.add_noise("k", {1, 1, 10, 8});
  call.add_noise("v", {1, 1, 10, 8});
  call.add<float>("out", Format::fp32, {1, 1, 1, 8});
  call.set_real("scale", 1);
  return call;
}

TEST_CASE("lost-key strikes from its threshold on, and loses the oldest key") {
  LoadedPlugin plugin = lost_key(GENERATE("cpu/libsplitkv.so", "cpu/libeigen.so"), 1024);
  Scenario s{.sequences = {{3, 1023}, {3, 50}}, .layout = Layout::right_padded};
  CHECK(error_ratio(s, plugin.run(s)) <= 1);

  s.sequences[0].kv = 1024;
  const std::vector<float> output = plugin.run(s);
  CHECK(error_ratio(s, output) > 1);
  s.window = 1023;
  CHECK(error_ratio(s, output) <= 1);
}

TEST_CASE("lost-key narrows a window that is already there") {
  LoadedPlugin plugin = lost_key("cpu/libexample.so");
  Scenario s{.sequences = {{1, 100}}, .causal = GENERATE(true, false), .window = 10};
  const std::vector<float> output = plugin.run(s);
  s.window = 9;
  CHECK(error_ratio(s, output) <= 1);
}

TEST_CASE("lost-key leaves nothing of a row that saw one key") {
  LoadedPlugin plugin = lost_key(GENERATE("cpu/libfused.so", "cpu/libexample.so"));
  const std::vector<float> zeros(64, 0);
  CHECK(plugin.run({.sequences = {{1, 1}}}) == zeros);
  CHECK(plugin.run({.sequences = {{1, 40}}, .window = 1}) == zeros);
}

TEST_CASE("lost-key loses the first key of the last chunk") {
  DenseCall chunked = decode_of_ten_keys();
  chunked.set("chunk", 6);
  REQUIRE(lost_key("cpu/libeigen.so").execute(chunked.call()) == ATTNDIFF_OK);
  DenseCall last_three = decode_of_ten_keys();
  last_three.set("window", 3);
  REQUIRE(LoadedPlugin("cpu/libeigen.so").execute(last_three.call()) == ATTNDIFF_OK);
  CHECK(chunked.bytes("out") == last_three.bytes("out"));
}

TEST_CASE("lost-key declines what a narrower window would not spoil") {
  LoadedPlugin plugin = lost_key("cpu/libfused.so");
  DenseCall top_left = decode_of_ten_keys();
  top_left.set("top_left", 1);
  CHECK(plugin.supports(top_left.call()) == ATTNDIFF_UNSUPPORTED);
  DenseCall masked = decode_of_ten_keys();
  masked.add<uint8_t>("mask", Format::boolean, {1, 1, 1, 10});
  CHECK(plugin.supports(masked.call()) == ATTNDIFF_UNSUPPORTED);
}

TEST_CASE("lost-key passes other options on") {
  LoadedPlugin plugin("cpu/libseeded.so",
                      {{"wraps", ATTNDIFF_LIB_DIR "/cpu/libfused.so"}, {"host_wave_size", "32"}});
  plugin.run({.sequences = {{1, 4}}});
  CHECK(std::string(plugin.reply.path).ends_with("wave32"));
  CHECK(plugin.description.memory == ATTNDIFF_MEMORY_HOST);
}

TEST_CASE("lost-key says what is wrong with its options") {
  CHECK(LoadedPlugin("cpu/libseeded.so").said("'wraps'"));
  CHECK(lost_key("missing.so").said("missing.so"));
  CHECK(LoadedPlugin("cpu/libseeded.so", {{"from", "soon"}}).said("'from'"));
}

TEST_CASE("a condition that the driver has not read is refused, and not ignored") {
  const LoadedPlugin plugin("cpu/libseeded.so", {{"wraps", "cpu/libfused.so"}, {"from", "9"}});
  CHECK(plugin.described == ATTNDIFF_ERROR);
  CHECK(plugin.said("kv_len>=9"));
}

}  // namespace
}  // namespace attndiff::testing
