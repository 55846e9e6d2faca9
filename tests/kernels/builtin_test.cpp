#include <sys/mman.h>

#include <cstring>
#include <string>

#include "tests/kernels/loaded_plugin.hpp"
#include "tests/support/catch.hpp"

namespace attndiff::testing {
namespace {

const char* const kFused = "cpu/libfused.so";
const char* const kSplitKv = "cpu/libsplitkv.so";
const char* const kDecomposed = "cpu/libdecomposed.so";
const char* const kEigen = "cpu/libeigen.so";

/// Asks about shapes that are too large to allocate.
int32_t supports_dense(LoadedPlugin& plugin, int64_t q_len, int64_t kv_len, int64_t head_dim = 64) {
  LaidOut data({.sequences = {{1, 1}}});
  for (attndiff_tensor& tensor : data.tensors) {
    tensor.data = nullptr;
    tensor.shape[2] = tensor.name[0] == 'k' || tensor.name[0] == 'v' ? kv_len : q_len;
    tensor.shape[3] = head_dim;
  }
  return plugin.supports(data.call());
}

TEST_CASE("built-in kernels match naive attention on every mix of features") {
  LoadedPlugin plugin(GENERATE(kFused, kSplitKv, kDecomposed, kEigen));
  for (uint64_t i = 0; i < 120; ++i) {
    const Scenario s = mixed_scenario(i);
    INFO(plugin.description.name << " " << s.text());
    CHECK(error_ratio(s, plugin.run(s)) <= 1);
  }
}

TEST_CASE("the wave size changes no bit") {
  const char* file = GENERATE(kFused, kSplitKv, kDecomposed);
  LoadedPlugin narrow(file, {{"host_wave_size", "32"}});
  LoadedPlugin wide(file);
  for (uint64_t i = 0; i < 40; ++i) {
    const Scenario s = mixed_scenario(i);
    INFO(file << " " << s.text());
    CHECK((narrow.run(s) == wide.run(s)));
  }
  CHECK(std::string(narrow.reply.path).ends_with("wave32"));
  CHECK(std::string(wide.reply.path).ends_with("wave64"));
}

TEST_CASE("the largest bucket is right at both wave sizes") {
  const char* file = GENERATE(kFused, kSplitKv, kDecomposed);
  LoadedPlugin narrow(file, {{"host_wave_size", "32"}});
  LoadedPlugin wide(file);
  const Scenario s{.sequences = {{11, 45}}, .head_dim = GENERATE(257, 512), .splits = 3};
  const std::vector<float> output = wide.run(s);
  CHECK(error_ratio(s, output) <= 1);
  CHECK((narrow.run(s) == output));
}

TEST_CASE("the layout changes no bit") {
  LoadedPlugin plugin(GENERATE(kFused, kSplitKv, kDecomposed, kEigen));
  Scenario s{.sequences = {{40, 300}, {40, 300}}, .head_dim = 80, .window = 270, .sinks = true};
  const std::vector<float> dense = plugin.run(s);
  for (Layout layout : {Layout::right_padded, Layout::left_padded, Layout::packed, Layout::paged}) {
    s.layout = layout;
    s.strides = layout == Layout::packed ? Strides::token_major : Strides::scattered;
    CHECK((plugin.run(s) == dense));
  }
}

TEST_CASE("equal scores near -300 give the exact mean") {
  LoadedPlugin plugin(GENERATE(kFused, kSplitKv, kDecomposed, kEigen));
  // Dividing by a power of two is exact too.
  const Scenario s{.sequences = {{1, 16384}}, .splits = 7, .inputs = Inputs::level};
  const std::vector<float> output = plugin.run(s);
  for (int64_t c = 0; c < s.head_dim; ++c) {
    double sum = 0;
    for (int64_t j = 0; j < 16384; ++j) sum += s.value(Operand::v, 0, 0, j, c);
    CHECK(output[c] == sum / 16384);
  }
}

TEST_CASE("a long row does not drift") {
  LoadedPlugin plugin(GENERATE(kFused, kSplitKv, kDecomposed, kEigen));
  const Scenario s{.sequences = {{1, 200000}}, .heads = 1, .head_dim = 8, .inputs = Inputs::offset};
  CHECK(error_ratio(s, plugin.run(s)) <= 1);
}

TEST_CASE("a sequence with no keys gives zeros, and one with no queries is skipped") {
  LoadedPlugin plugin(GENERATE(kFused, kSplitKv, kDecomposed, kEigen));
  const Scenario s{.sequences = {{2, 0}, {0, 9}, {3, 5}}, .sinks = true, .layout = Layout::packed};
  CHECK(error_ratio(s, plugin.run(s)) <= 1);
}

TEST_CASE("offsets past 2^32 elements do not wrap") {
  LoadedPlugin plugin(GENERATE(kFused, kSplitKv, kDecomposed, kEigen));
  const Scenario s{.sequences = {{2, 16}, {2, 16}},
                   .format = Format::bf16,
                   .layout = GENERATE(Layout::dense, Layout::paged)};
  LaidOut data(s);
  attndiff_call call = data.call();
  auto& k = data.tensors[attndiff_find_tensor(&call, "k") - call.tensors];

  // Address space only: just the first bytes of each sequence or page are backed by memory.
  constexpr int64_t kFarBytes = (int64_t{1} << 33) + 65536;
  const int64_t near_bytes = k.strides[0] * 2;
  auto* far = static_cast<char*>(
      mmap(nullptr, k.shape[0] * kFarBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE((far != MAP_FAILED));
  for (int64_t i = 0; i < k.shape[0]; ++i) {
    REQUIRE(mprotect(far + i * kFarBytes, near_bytes, PROT_READ | PROT_WRITE) == 0);
    std::memcpy(far + i * kFarBytes, static_cast<char*>(k.data) + i * near_bytes, near_bytes);
  }
  k.data = far;
  k.strides[0] = kFarBytes / 2;
  CHECK(error_ratio(s, plugin.run_on(data)) <= 1);
  munmap(far, k.shape[0] * kFarBytes);
}

TEST_CASE("splitkv takes more splits than keys, and counts the sink once") {
  LoadedPlugin plugin(kSplitKv);
  const Scenario s{.sequences = {{2, 5}}, .heads = 4, .sinks = true, .splits = 1024};
  CHECK(error_ratio(s, plugin.run(s)) <= 1);
  CHECK(plugin.reply.splits == 1024);
}

TEST_CASE("splitkv reuses a bounded workspace for a large prefill") {
  LoadedPlugin plugin(kSplitKv);
  const Scenario s{.sequences = {{70, 70}}, .head_dim = 128, .splits = 1024};
  CHECK(error_ratio(s, plugin.run(s)) <= 1);
  CHECK(plugin.reply.workspace_bytes < uint64_t{70} * 2 * 128 * 1024 * sizeof(float));
}

TEST_CASE("splitkv splits a long decode by itself, and fused never splits") {
  LoadedPlugin splitkv(kSplitKv);
  REQUIRE(supports_dense(splitkv, 1, 100000) == ATTNDIFF_OK);
  CHECK(splitkv.reply.splits > 1);
  LoadedPlugin fused(kFused);
  fused.run({.sequences = {{1, 100}}, .splits = 7});
  CHECK(fused.reply.splits == 1);
}

TEST_CASE("work that would look like a hang is declined") {
  LoadedPlugin tiled(GENERATE(kFused, kSplitKv, kDecomposed));
  CHECK(supports_dense(tiled, 1, 1 << 20) == ATTNDIFF_OK);
  CHECK(supports_dense(tiled, 1 << 17, 1 << 17) == ATTNDIFF_UNSUPPORTED);
  CHECK(tiled.said("--impl cpu"));
}

TEST_CASE("max_gflop sets how much work cpu takes") {
  LoadedPlugin usual(kEigen);
  CHECK(supports_dense(usual, 1 << 20, 1 << 20) == ATTNDIFF_UNSUPPORTED);
  CHECK(usual.said("max_gflop"));
  LoadedPlugin patient(kEigen, {{"max_gflop", "1M"}});
  CHECK(supports_dense(patient, 1 << 20, 1 << 20) == ATTNDIFF_OK);
}

TEST_CASE("calls out of range get a status and a reason") {
  LoadedPlugin plugin(kSplitKv);
  CHECK(supports_dense(plugin, 1, 1, 577) == ATTNDIFF_UNSUPPORTED);
  CHECK(plugin.supports(LaidOut({.sequences = {{1, 1}}, .splits = 1025}).call()) ==
        ATTNDIFF_UNSUPPORTED);
  CHECK(plugin.supports(LaidOut({.sequences = {{1, 1}}, .heads = 3, .kv_heads = 2}).call()) ==
        ATTNDIFF_REFUSED);
  CHECK(plugin.said("multiple of kv_heads"));
}

TEST_CASE("options are checked") {
  const LoadedPlugin misspelt(GENERATE(kFused, kSplitKv, kDecomposed, kEigen), {{"wave", "32"}});
  CHECK(misspelt.described == ATTNDIFF_ERROR);
  CHECK(misspelt.said("'wave'"));
  CHECK(LoadedPlugin(kFused, {{"attndiff.anything", "1"}}).described == ATTNDIFF_OK);
  for (const char* value : {"48", "", "-32", "32x", "99999999999999999999"}) {
    CHECK(LoadedPlugin(kFused, {{"host_wave_size", value}}).described == ATTNDIFF_ERROR);
  }
}

TEST_CASE("the example plug-in matches naive attention") {
  LoadedPlugin plugin("cpu/libexample.so");
  for (uint64_t i = 0; i < 100; i += 5) {
    Scenario s = mixed_scenario(i);
    s.sinks = false;
    s.splits.reset();
    if (s.format == Format::bf16) s.format = Format::fp16;
    INFO(s.text());
    CHECK(error_ratio(s, plugin.run(s)) <= 1);
  }
}

}  // namespace
}  // namespace attndiff::testing
