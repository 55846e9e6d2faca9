// `cache-write`: the control of the operator "cache_write". One lane takes one element.
#include "kernels/builtin/kv_reader.hpp"
#include "kernels/builtin/options.hpp"
#include "kernels/builtin/read_call.hpp"
#include "runtime/for_each_index.hpp"

namespace attndiff::cache_write {
namespace {

struct WriteElement {
  __device__ void operator()(int64_t index) const {
    const auto channel = static_cast<int>(index % cache.channels);
    const int64_t head = index / cache.channels % heads;
    const int64_t token = index / cache.channels / heads;
    const int64_t slot = slots.at(token);
    if (slot < 0) return;
    const float value = load_element(new_format, fresh.data,
                                     fresh.offset(0, head, token) + channel * fresh.channel_stride);
    kv_row(cache, format, slot / page_size, head, slot % page_size).store(channel, value);
  }

  HeadTensor fresh;
  KvTensor cache;
  Table<int32_t> slots;
  Format new_format;
  Format format;
  int64_t heads;
  int64_t page_size;
};

void write_tokens(const attndiff_call& call, const std::string& name) {
  const attndiff_tensor& fresh = required_tensor(call, (name + "_new").c_str());
  const auto [whole, cache] = cache_operand(call, name);
  const int64_t tokens = fresh.shape[2];
  const WriteElement write{head_tensor(fresh),
                           cache,
                           optional_table<int32_t>(call, "slot_mapping", ATTNDIFF_INT32, tokens),
                           static_cast<Format>(fresh.format),
                           static_cast<Format>(whole.format),
                           whole.shape[1],
                           whole.shape[2]};
  for_each_index(tokens * fresh.shape[1] * fresh.shape[3], write);
}

int32_t describe(const attndiff_option* given, int64_t count, attndiff_description* description,
                 attndiff_reply* reply) {
  return status_of(reply, [&] {
    static constexpr const char* kOperators[] = {"cache_write", nullptr};
    static constexpr const char* kNames[] = {"k_new",   "v_new",      "slot_mapping", "k",
                                             "v",       "v_head_dim", "kv_format",    "k_scale",
                                             "v_scale", "kv_tiles",   nullptr};
    PluginOptions(given, count).reject_unknown();
    description->name = "cache-write";
    description->version = "1";
    description->memory = ATTNDIFF_MEMORY_NATIVE;
    description->operators = kOperators;
    description->names = kNames;
    return ATTNDIFF_OK;
  });
}

int32_t enqueue(void* /*self*/, void* /*plan*/, const attndiff_call* call, attndiff_reply* reply) {
  return status_of(reply, [&] {
    write_tokens(*call, "k");
    write_tokens(*call, "v");
    return ATTNDIFF_OK;
  });
}

}  // namespace
}  // namespace attndiff::cache_write

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  namespace cache_write = attndiff::cache_write;
  static const attndiff_plugin table = {ATTNDIFF_ABI_VERSION,
                                        sizeof(attndiff_plugin),
                                        cache_write::describe,
                                        nullptr,
                                        nullptr,
                                        cache_write::enqueue,
                                        nullptr};
  return &table;
}
