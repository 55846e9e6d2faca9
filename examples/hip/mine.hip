// A plain attention kernel as an attndiff plug-in. Put your own kernel in its place.
//
//   hipcc -O3 -shared -fPIC -I ATTNDIFF/include mine.hip -o libmine.so
//   attndiff run smoke --impl ./libmine.so
//
// docs/guides/kernel.md shows how to build this same file with nvcc, and with g++ for the host.
#include <attndiff/plugin.h>
#include <hip/hip_runtime.h>

namespace {

constexpr int kThreads = 64;  // also the keys in a tile
constexpr int kMaxHeadDim = 256;
constexpr int64_t kMaxBlocks = 1 << 20;

// hipcc has fp16 built in. Under other compilers attndiff's stand-in header supplies __half.
#ifdef __HIP__
using Half = _Float16;
#else
using Half = __half;
#endif

// [batch, heads, length, head_dim], with any strides.
template <typename T>
struct View {
  explicit View(const attndiff_tensor* t)
      : data(static_cast<T*>(t->data)),
        strides{t->strides[0], t->strides[1], t->strides[2], t->strides[3]} {}

  __device__ T& at(int64_t sequence, int64_t head, int64_t token, int channel) const {
    return data[sequence * strides[0] + head * strides[1] + token * strides[2] +
                channel * strides[3]];
  }

  T* data;
  int64_t strides[4];
};

struct Problem {
  int64_t rows, heads, kv_heads, q_len, kv_len, window;
  int head_dim;
  float scale;
  bool causal;
};

// A block for each output row. Its threads take a key each for the scores, then a channel each.
template <typename T>
__global__ void attention(Problem p, View<T> q, View<T> k, View<T> v, View<T> out) {
  __shared__ float query[kMaxHeadDim], sum[kMaxHeadDim], scores[kThreads], weights[kThreads];
  const int thread = threadIdx.x;

  for (int64_t row = blockIdx.x; row < p.rows; row += gridDim.x) {
    const int64_t token = row % p.q_len;
    const int64_t head = row / p.q_len % p.heads;
    const int64_t sequence = row / p.q_len / p.heads;
    const int64_t kv_head = head / (p.heads / p.kv_heads);
    const int64_t position = token + p.kv_len - p.q_len;
    const int64_t begin = position < p.window ? 0 : position - p.window + 1;
    const int64_t end = p.causal ? position + 1 : p.kv_len;

    for (int c = thread; c < p.head_dim; c += kThreads) {
      query[c] = static_cast<float>(q.at(sequence, head, token, c));
      sum[c] = 0;
    }
    __syncthreads();

    float top = -INFINITY;
    float total = 0;
    for (int64_t first = begin; first < end; first += kThreads) {
      const int keys = end - first < kThreads ? static_cast<int>(end - first) : kThreads;
      float dot = 0;
      for (int c = 0; thread < keys && c < p.head_dim; ++c) {
        dot += query[c] * static_cast<float>(k.at(sequence, kv_head, first + thread, c));
      }
      scores[thread] = dot * p.scale;
      __syncthreads();

      const float old_top = top;
      for (int j = 0; j < keys; ++j) top = scores[j] > top ? scores[j] : top;
      if (thread < keys) weights[thread] = expf(scores[thread] - top);
      __syncthreads();

      const float shrink = expf(old_top - top);
      float tile_total = 0;
      for (int j = 0; j < keys; ++j) tile_total += weights[j];
      total = total * shrink + tile_total;
      for (int c = thread; c < p.head_dim; c += kThreads) {
        float tile_sum = 0;
        for (int j = 0; j < keys; ++j) {
          tile_sum += weights[j] * static_cast<float>(v.at(sequence, kv_head, first + j, c));
        }
        sum[c] = sum[c] * shrink + tile_sum;
      }
    }

    for (int c = thread; c < p.head_dim; c += kThreads) {
      out.at(sequence, head, token, c) = static_cast<T>(total == 0 ? 0.0F : sum[c] / total);
    }
  }
}

template <typename T>
void launch(const attndiff_call* call) {
  const attndiff_tensor* q = attndiff_find_tensor(call, "q");
  const attndiff_tensor* k = attndiff_find_tensor(call, "k");
  Problem p;
  p.rows = q->shape[0] * q->shape[1] * q->shape[2];
  p.heads = q->shape[1];
  p.kv_heads = k->shape[1];
  p.q_len = q->shape[2];
  p.kv_len = k->shape[2];
  p.window = attndiff_integer(call, "window", p.kv_len);
  p.head_dim = static_cast<int>(q->shape[3]);
  p.scale = static_cast<float>(attndiff_real(call, "scale", 1));
  p.causal = attndiff_integer(call, "causal", 0) != 0;
  if (p.rows == 0) return;
  const auto blocks = static_cast<unsigned>(p.rows < kMaxBlocks ? p.rows : kMaxBlocks);
  hipLaunchKernelGGL(attention<T>, blocks, kThreads, 0, static_cast<hipStream_t>(call->stream), p,
                     View<T>(q), View<T>(k), View<T>(attndiff_find_tensor(call, "v")),
                     View<T>(attndiff_find_tensor(call, "out")));
}

int32_t describe(const attndiff_option* /*options*/, int64_t /*count*/,
                 attndiff_description* description, attndiff_reply* /*reply*/) {
  static const char* const kOperators[] = {"attention", nullptr};
  // A case that needs any other name, such as "sinks" or "kv_lens", is reported as unsupported.
  // The last three ask for no code: this kernel loads single elements, launches on call->stream
  // and never waits for the device.
  static const char* const kNames[] = {"q",          "k",      "v",      "out",
                                       "scale",      "causal", "window", "misalign",
                                       "own_stream", "graph",  nullptr};
  description->name = "mine";
  description->version = "1";
  description->memory = ATTNDIFF_MEMORY_NATIVE;
  description->operators = kOperators;
  description->names = kNames;
  return ATTNDIFF_OK;
}

int32_t supports(void* /*self*/, const attndiff_call* call, attndiff_reply* reply) {
  const attndiff_tensor* q = attndiff_find_tensor(call, "q");
  if (q->format != ATTNDIFF_FP32 && q->format != ATTNDIFF_FP16) {
    return attndiff_fail(reply, ATTNDIFF_UNSUPPORTED, "only fp32 and fp16");
  }
  if (q->shape[3] > kMaxHeadDim) {
    return attndiff_fail(reply, ATTNDIFF_UNSUPPORTED, "head_dim is over 256");
  }
  return ATTNDIFF_OK;
}

int32_t enqueue(void* /*self*/, void* /*plan*/, const attndiff_call* call, attndiff_reply* reply) {
  if (attndiff_find_tensor(call, "q")->format == ATTNDIFF_FP16) {
    launch<Half>(call);
  } else {
    launch<float>(call);
  }
  const hipError_t status = hipGetLastError();
  if (status != hipSuccess) return attndiff_fail(reply, ATTNDIFF_ERROR, hipGetErrorString(status));
  return ATTNDIFF_OK;
}

}  // namespace

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  static const attndiff_plugin plugin = {
      ATTNDIFF_ABI_VERSION, sizeof(attndiff_plugin), describe, supports, nullptr, enqueue, nullptr};
  return &plugin;
}
