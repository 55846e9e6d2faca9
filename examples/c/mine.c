/* A plain attention kernel in C99 as an attndiff plug-in. Put your own kernel in its place. */
#include <attndiff/plugin.h>
#include <math.h>

enum { kMaxHeadDim = 256 };

/* One token's channels in a [batch, heads, length, head_dim] tensor, with any strides. */
typedef struct {
  float* first;
  int64_t stride;
} Row;

static Row row_of(const attndiff_tensor* t, int64_t sequence, int64_t head, int64_t token) {
  const int64_t offset = sequence * t->strides[0] + head * t->strides[1] + token * t->strides[2];
  const Row row = {(float*)t->data + offset, t->strides[3]};
  return row;
}

static void attend(const attndiff_call* call, int64_t sequence, int64_t head, int64_t token) {
  const attndiff_tensor* q = attndiff_find_tensor(call, "q");
  const attndiff_tensor* k = attndiff_find_tensor(call, "k");
  const attndiff_tensor* v = attndiff_find_tensor(call, "v");
  const double scale = attndiff_real(call, "scale", 1);
  const int64_t channels = q->shape[3];
  const int64_t kv_head = head / (q->shape[1] / k->shape[1]);
  /* The last query lines up with the last key. */
  const int64_t position = token + k->shape[2] - q->shape[2];
  const int64_t end = attndiff_integer(call, "causal", 0) ? position + 1 : k->shape[2];
  const Row query = row_of(q, sequence, head, token);

  double top = -INFINITY;
  double total = 0;
  double sum[kMaxHeadDim] = {0};
  for (int64_t j = 0; j < end; ++j) {
    const Row key = row_of(k, sequence, kv_head, j);
    const Row value = row_of(v, sequence, kv_head, j);
    double score = 0;
    for (int64_t c = 0; c < channels; ++c)
      score += scale * query.first[c * query.stride] * key.first[c * key.stride];
    const double shrink = score > top ? exp(top - score) : 1;
    top = score > top ? score : top;
    const double weight = exp(score - top);
    total = total * shrink + weight;
    for (int64_t c = 0; c < channels; ++c)
      sum[c] = sum[c] * shrink + weight * value.first[c * value.stride];
  }
  const Row out = row_of(attndiff_find_tensor(call, "out"), sequence, head, token);
  for (int64_t c = 0; c < channels; ++c)
    out.first[c * out.stride] = end > 0 ? (float)(sum[c] / total) : 0;
}

static int32_t describe(const attndiff_option* options, int64_t option_count,
                        attndiff_description* description, attndiff_reply* reply) {
  static const char* const kOperators[] = {"attention", NULL};
  /* A case that needs any other name, such as "window" or "kv_lens", is reported as unsupported. */
  static const char* const kNames[] = {"q", "k", "v", "out", "scale", "causal", "misalign", NULL};
  (void)options, (void)option_count, (void)reply;
  description->name = "mine";
  description->version = "1";
  description->memory = ATTNDIFF_MEMORY_HOST;
  description->operators = kOperators;
  description->names = kNames;
  return ATTNDIFF_OK;
}

static int32_t supports(void* self, const attndiff_call* call, attndiff_reply* reply) {
  const attndiff_tensor* q = attndiff_find_tensor(call, "q");
  (void)self;
  if (q->format == ATTNDIFF_FP32 && q->shape[3] <= kMaxHeadDim) return ATTNDIFF_OK;
  return attndiff_fail(reply, ATTNDIFF_UNSUPPORTED, "only fp32, with a head_dim of up to 256");
}

static int32_t enqueue(void* self, void* plan, const attndiff_call* call, attndiff_reply* reply) {
  const int64_t* shape = attndiff_find_tensor(call, "q")->shape;
  (void)self, (void)plan, (void)reply;
  for (int64_t row = 0; row < shape[0] * shape[1] * shape[2]; ++row)
    attend(call, row / shape[2] / shape[1], row / shape[2] % shape[1], row % shape[2]);
  return ATTNDIFF_OK;
}

const attndiff_plugin* attndiff_plugin_entry(uint32_t newest_abi) {
  static const attndiff_plugin plugin = {.abi_version = ATTNDIFF_ABI_VERSION,
                                         .size = sizeof(attndiff_plugin),
                                         .describe = describe,
                                         .supports = supports,
                                         .enqueue = enqueue};
  (void)newest_abi;
  return &plugin;
}
