// What is particular to `decomposed`: its panels and passes. builtin_test.cpp covers the rest.
#include <algorithm>
#include <cmath>

#include "tests/kernels/dense_call.hpp"
#include "tests/kernels/loaded_plugin.hpp"
#include "tests/support/catch.hpp"

namespace attndiff::testing {
namespace {

const char* const kHostDecomposed = "cpu/libdecomposed.so";
constexpr int64_t kPrefillChannels = 12;

/// One sequence, with three query heads on one KV head.
struct Prefill : DenseCall {
  Prefill(int64_t q_len, int64_t kv_len)
      : DenseCall("attention"),
        k(add_noise("k", {1, 1, kv_len, kPrefillChannels})),
        v(add_noise("v", {1, 1, kv_len, kPrefillChannels})),
        out(add<float>("out", Format::fp32, {1, 3, q_len, kPrefillChannels})),
        lse(add<float>("lse", Format::fp32, {1, 3, q_len})) {
    add_noise("q", {1, 3, q_len, kPrefillChannels});
    set_real("scale", 0.5);
  }

  float *k, *v, *out, *lse;
};

/// A first prompt in a window of several tiles and blocks, with `padding` in the other rows.
struct Prompt : DenseCall {
  static constexpr int64_t kWindow = 600;

  Prompt(int32_t tokens, float padding)
      : DenseCall("cached_attention"),
        out(add<float>("out", Format::fp32, {1, 1, kWindow, kPrefillChannels})) {
    for (const char* name : {"q", "k_new", "v_new"}) {
      float* rows = add_noise(name, {1, 1, kWindow, kPrefillChannels});
      std::fill(rows + tokens * kPrefillChannels, rows + kWindow * kPrefillChannels, padding);
    }
    for (const char* name : {"k", "v"}) {
      std::fill_n(add<float>(name, Format::fp32, {1, 1, kWindow, kPrefillChannels}),
                  kWindow * kPrefillChannels, NAN);
    }
    add_noise("rope_cos", {kWindow, 4});
    add_noise("rope_sin", {kWindow, 4});
    *add<int32_t>("kv_lens", Format::int32, {1}) = tokens;
    set("total_len", kWindow);
    set("causal", 1);
    set_real("scale", 0.5);
  }

  const float* out;
};

bool are_close(const float* a, const float* b, int64_t count) {
  return std::equal(a, a + count, b,
                    [](float x, float y) { return x == y || std::abs(x - y) <= 1e-5F; });
}

TEST_CASE("decomposed is right over several passes of tiles and of blocks") {
  LoadedPlugin plugin(kHostDecomposed);
  const Layout layout = GENERATE(Layout::dense, Layout::paged);
  const Scenario prefill{
      .sequences = {{300, 2400}}, .head_dim = 4, .sinks = true, .layout = layout};
  CHECK(error_ratio(prefill, plugin.run(prefill)) <= 1);
  const Scenario decode{.sequences = {{1, 30000}}, .layout = layout, .inputs = Inputs::rising};
  CHECK(error_ratio(decode, plugin.run(decode)) <= 1);
}

TEST_CASE("decomposed leaves room for every key that a tile sees, under each kind of mask") {
  LoadedPlugin decomposed(kHostDecomposed);
  LoadedPlugin fused("cpu/libfused.so");
  const int64_t causal = GENERATE(0, 1);
  const char* const limit = GENERATE("window", "chunk");
  // A tile spans up to 76 positions, so these end a span on each side of a multiple of 8 keys.
  for (const int64_t size : {1, 5, 6, 50, 181, 182, 300}) {
    Prefill ours(150, 700);
    Prefill theirs(150, 700);
    for (Prefill* call : {&ours, &theirs}) {
      call->set("causal", causal);
      call->set(limit, size);
      if (causal == 0) call->set("window_right", limit[0] == 'w' ? 8 : 1000);
    }
    REQUIRE(decomposed.execute(ours.call()) == ATTNDIFF_OK);
    REQUIRE(fused.execute(theirs.call()) == ATTNDIFF_OK);
    INFO(limit << "=" << size << " causal=" << causal);
    CHECK(are_close(ours.out, theirs.out, kPrefillChannels * 3 * 150));
    CHECK(are_close(ours.lse, theirs.lse, int64_t{3} * 150));
  }
}

TEST_CASE("a padded prompt has the bits of a full window in decomposed, whatever the padding") {
  LoadedPlugin plugin(kHostDecomposed);
  const Prompt full(Prompt::kWindow, 0);
  REQUIRE(plugin.execute(full.call()) == ATTNDIFF_OK);
  for (const int32_t tokens : {1, 22, 200, 201, 599}) {
    for (const float padding : {7.0F, NAN}) {
      const Prompt padded(tokens, padding);
      REQUIRE(plugin.execute(padded.call()) == ATTNDIFF_OK);
      CHECK(std::equal(padded.out, padded.out + tokens * kPrefillChannels, full.out));
    }
  }
}

TEST_CASE("a NaN in one block of keys or values survives the other blocks") {
  LoadedPlugin plugin(kHostDecomposed);
  Prefill call(1, 1000);
  const int64_t key = GENERATE(0, 999);
  (GENERATE(false, true) ? call.k : call.v)[key * kPrefillChannels] = NAN;
  REQUIRE(plugin.execute(call.call()) == ATTNDIFF_OK);
  CHECK(std::isnan(call.out[0]));
}

TEST_CASE("decomposed's workspace does not grow with the keys, and its path names the panel") {
  LoadedPlugin plugin(kHostDecomposed);
  LaidOut data({.sequences = {{1, 1}}});
  for (attndiff_tensor& tensor : data.tensors) {
    if (tensor.name[0] == 'k' || tensor.name[0] == 'v') tensor.shape[2] = 1 << 20;
  }
  REQUIRE(plugin.supports(data.call()) == ATTNDIFF_OK);
  CHECK(plugin.reply.workspace_bytes <= (uint64_t{8} << 20) + 4096);
  CHECK(std::string(plugin.reply.path) == "decomposed loops 8x256 host-wave64");
}

TEST_CASE("a build with no GEMM library says why decomposed is missing") {
  const LoadedPlugin plugin("../../tests/kernels/libdecomposed_left_out.so");
  CHECK(plugin.described == ATTNDIFF_UNSUPPORTED);
  CHECK(plugin.said("no library"));
}

}  // namespace
}  // namespace attndiff::testing
