// A plug-in of the plain stages. The option `only` makes it supply one of them, and `does` makes it
// go wrong.
#include <string_view>

#include "tests/sparse/plain_stages.hpp"

namespace {

struct State {
  std::string does;
  std::vector<const char*> operators = {"indexer", "top_k", "sparse_attention", nullptr};
  std::vector<uint8_t> last_output;
};

int32_t describe(const attndiff_option* options, int64_t count, attndiff_description* description,
                 attndiff_reply* /*reply*/) {
  // clang-format off
  static constexpr const char* kNames[] = {
      "q", "weights", "row_lens", "logits", "index_fnuz", "k", "k_scale", "row_starts", "k_cache",
      "page_table", "q_sequences", "indices", "cache", "cache_fnuz", "window_indices",
      "window_cache", "window_fnuz", "out", "scale", "sinks", "lse", nullptr};
  // clang-format on
  static State state;
  for (int64_t i = 0; i < count; ++i) {
    if (std::string_view(options[i].name) == "does") state.does = options[i].value;
    if (std::string_view(options[i].name) == "only") state.operators = {options[i].value, nullptr};
  }
  description->name = "plain";
  description->memory = ATTNDIFF_MEMORY_HOST;
  description->operators = state.operators.data();
  description->names = kNames;
  description->self = &state;
  return ATTNDIFF_OK;
}

/// What any stage can do wrong, once its output is right.
void misbehave(State& state, const attndiff_tensor& input, const attndiff_tensor& output) {
  auto* bytes = static_cast<uint8_t*>(output.data);
  const int64_t size = 4 * output.shape[0] * output.strides[0];
  if (state.does == "overruns") bytes[size] = 0;
  if (state.does == "modifies-input") ++*static_cast<uint8_t*>(input.data);
  if (state.does != "keeps-state") return;
  const std::vector<uint8_t> own(bytes, bytes + size);
  if (state.last_output.size() == own.size()) std::ranges::copy(state.last_output, bytes);
  state.last_output = own;
}

int32_t enqueue(void* self, void* /*plan*/, const attndiff_call* call, attndiff_reply* reply) {
  State& state = *static_cast<State*>(self);
  const plain::Stage stage{call, state.does};
  const std::string_view op = call->op;
  if (state.does == "writes-nothing") return ATTNDIFF_OK;
  if (op == "indexer") {
    plain::indexer(stage);
    misbehave(state, *stage.find("weights"), *stage.find("logits"));
  } else if (op == "top_k") {
    plain::top_k(stage);
    misbehave(state, *stage.find("logits"), *stage.find("indices"));
  } else {
    if (stage.find("q")->format != ATTNDIFF_FP32)
      return attndiff_fail(reply, ATTNDIFF_UNSUPPORTED, "it takes only fp32");
    plain::sparse_attention(stage);
    misbehave(state, *stage.find("q"), *stage.find("out"));
  }
  return ATTNDIFF_OK;
}

}  // namespace

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  static const attndiff_plugin table = {
      ATTNDIFF_ABI_VERSION, sizeof(attndiff_plugin), describe, nullptr, nullptr, enqueue, nullptr};
  return &table;
}
