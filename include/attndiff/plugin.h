/* The attndiff plug-in interface. C99 and C++; it needs no other attndiff file and no library.
 *
 *   hipcc -O3 -shared -fPIC -I ATTNDIFF/include mine.hip -o libmine.so
 *   attndiff run smoke --impl ./libmine.so
 *
 * A plug-in exports attndiff_plugin_entry(). The worker calls `describe` once, and then for each
 * case `supports`, `prepare`, `enqueue` (more than once) and `release`, all on one thread.
 *
 * Within one ABI version nothing is renumbered or removed. Structs with a `size` may grow at the
 * end. New features arrive as new names, which an older plug-in never sees: a call that holds a
 * name it did not list is `unsupported`.
 *
 * The operator "attention"
 * ------------------------
 * out[i] = sum_j exp(s_j) v[j] / (exp(sink) + sum_j exp(s_j)),  s_j = scale * dot(q[i], k[j]),
 * over the keys j that row i sees. Query head h reads KV head h / (heads / kv_heads). The last
 * query lines up with the last key: row i stands at p = i + kv_len - q_len. A row that sees no key
 * is zero. Padding rows of `out` may hold anything.
 *
 * In every call:
 *   q, out         [batch, heads, q slots, head_dim]
 *   k, v           [batch, kv_heads, kv slots, head_dim]
 *   scale          real
 * Only when the case asks for them:
 *   causal         integer 1: row i sees only j <= p
 *   window         integer W: row i sees only j > p - W
 *   sinks          fp32 [heads]: one logit for each query head, not multiplied by the scale
 *   splits         integer: how many parts to split the keys into
 * By layout (index tensors are int32 and live on the device, like the others):
 *   dense          nothing more: every slot holds a token
 *   right-padded   q_lens, kv_lens [batch]: tokens come first
 *   left-padded    q_lens, kv_lens and q_starts, kv_starts [batch]: the first token's slot
 *   packed         cu_seqlens_q, cu_seqlens_kv [batch + 1]: prefix sums of the lengths. The first
 *                  dimension of q, k, v and out is 1, and sequences follow each other in the slots
 *   paged          q_lens, kv_lens [batch] and page_table [batch, pages a sequence]. k and v are
 *                  [pages, kv_heads, page size, head_dim]; q and out are right-padded
 *   all but dense  max_q_len, max_kv_len: integers, the longest sequence's lengths
 */
#ifndef ATTNDIFF_PLUGIN_H
#define ATTNDIFF_PLUGIN_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ATTNDIFF_ABI_VERSION 1
#define ATTNDIFF_MAX_RANK 6
#define ATTNDIFF_EXPORT __attribute__((visibility("default")))

/* What a plug-in function returns. With anything but OK, say why in the reply's message. */
enum {
  ATTNDIFF_OK = 0,
  ATTNDIFF_UNSUPPORTED = 1,  /* it does not take this case; from `describe`, this machine */
  ATTNDIFF_REFUSED = 2,      /* it holds the call to be invalid, and has changed nothing */
  ATTNDIFF_ERROR = 3,        /* it took the case and failed */
  ATTNDIFF_OUT_OF_MEMORY = 4 /* the case is too large for the memory at hand */
};

enum { ATTNDIFF_FP32 = 1, ATTNDIFF_FP16 = 2, ATTNDIFF_BF16 = 3, ATTNDIFF_INT32 = 4 };
enum { ATTNDIFF_IN = 1, ATTNDIFF_OUT = 2, ATTNDIFF_INOUT = 3 };
enum { ATTNDIFF_INTEGER = 1, ATTNDIFF_REAL = 2 };

/* Where tensors, the workspace and the stream live. */
enum { ATTNDIFF_MEMORY_HOST = 1, ATTNDIFF_MEMORY_HIP = 2, ATTNDIFF_MEMORY_CUDA = 3 };

/* The memory that kernels built by this compiler expect. */
#if defined(__CUDACC__)
#define ATTNDIFF_MEMORY_NATIVE ATTNDIFF_MEMORY_CUDA
#elif defined(__HIPCC__) || defined(__HIP__)
#define ATTNDIFF_MEMORY_NATIVE ATTNDIFF_MEMORY_HIP
#else
#define ATTNDIFF_MEMORY_NATIVE ATTNDIFF_MEMORY_HOST
#endif

typedef struct attndiff_tensor {
  const char* name;
  void* data; /* NULL in `supports` and `prepare` */
  int32_t format;
  int32_t access;
  int64_t rank;
  int64_t shape[ATTNDIFF_MAX_RANK];
  int64_t strides[ATTNDIFF_MAX_RANK]; /* in elements */
} attndiff_tensor;

typedef struct attndiff_scalar {
  const char* name;
  int64_t type;
  int64_t integer;
  double real;
} attndiff_scalar;

/* Valid only until the function that received it returns. */
typedef struct attndiff_call {
  uint64_t size;
  const char* op;
  const attndiff_scalar* scalars;
  int64_t scalar_count;
  const attndiff_tensor* tensors;
  int64_t tensor_count;
  void* workspace; /* in `enqueue`: as large as `prepare` asked, and filled with NaN */
  uint64_t workspace_bytes;
  void* stream; /* a hipStream_t or cudaStream_t; NULL is the default stream */
} attndiff_call;

/* Zeroed by the worker before each function. Every field is optional. */
typedef struct attndiff_reply {
  uint64_t size;
  uint64_t workspace_bytes; /* from `prepare` */
  int64_t splits;           /* from `prepare` or `enqueue`: the split count really used */
  char path[128];           /* from `prepare` or `enqueue`: the code path taken */
  char message[2048];
} attndiff_reply;

/* One entry of `options:` in the implementation's config. Names that start with "attndiff." come
 * from the harness: ignore those you do not know. */
typedef struct attndiff_option {
  const char* name;
  const char* value;
} attndiff_option;

/* The strings and lists must outlive the plug-in's use. */
typedef struct attndiff_description {
  uint64_t size;
  const char* name;
  const char* version;
  int64_t memory;
  const char* const* operators; /* ends with NULL */
  const char* const* names;     /* every scalar and tensor it understands; ends with NULL */
  const char* gpu; /* only if it takes host memory and uploads it itself: the GPU's name */
  void* self;      /* handed back to the other functions */
} attndiff_description;

typedef struct attndiff_plugin {
  uint32_t abi_version; /* ATTNDIFF_ABI_VERSION */
  uint32_t size;        /* sizeof(attndiff_plugin) */
  int32_t (*describe)(const attndiff_option* options, int64_t option_count,
                      attndiff_description* description, attndiff_reply* reply);
  /* May be NULL: it then takes every call whose names it listed. */
  int32_t (*supports)(void* self, const attndiff_call* call, attndiff_reply* reply);
  /* May be NULL. Whatever it stores in *plan goes to `enqueue` and `release`. */
  int32_t (*prepare)(void* self, const attndiff_call* call, void** plan, attndiff_reply* reply);
  /* Starts the work on call->stream. The worker waits for the device afterwards. */
  int32_t (*enqueue)(void* self, void* plan, const attndiff_call* call, attndiff_reply* reply);
  /* May be NULL. Called once for each `prepare` that returned OK. */
  void (*release)(void* self, void* plan);
} attndiff_plugin;

/* The one symbol a plug-in exports. `newest_abi` is the newest version the worker speaks. */
ATTNDIFF_EXPORT const attndiff_plugin* attndiff_plugin_entry(uint32_t newest_abi);

/* The tensor of that name, or NULL. */
static inline const attndiff_tensor* attndiff_find_tensor(const attndiff_call* call,
                                                          const char* name) {
  for (int64_t i = 0; i < call->tensor_count; ++i) {
    if (strcmp(call->tensors[i].name, name) == 0) return &call->tensors[i];
  }
  return NULL;
}

/* The scalar of that name, or NULL. */
static inline const attndiff_scalar* attndiff_find_scalar(const attndiff_call* call,
                                                          const char* name) {
  for (int64_t i = 0; i < call->scalar_count; ++i) {
    if (strcmp(call->scalars[i].name, name) == 0) return &call->scalars[i];
  }
  return NULL;
}

static inline int64_t attndiff_integer(const attndiff_call* call, const char* name,
                                       int64_t if_absent) {
  const attndiff_scalar* scalar = attndiff_find_scalar(call, name);
  return scalar ? scalar->integer : if_absent;
}

static inline double attndiff_real(const attndiff_call* call, const char* name, double if_absent) {
  const attndiff_scalar* scalar = attndiff_find_scalar(call, name);
  return scalar ? scalar->real : if_absent;
}

/* Stores the message and returns the status: `return attndiff_fail(reply, status, "why");` */
static inline int32_t attndiff_fail(attndiff_reply* reply, int32_t status, const char* message) {
  size_t length = strlen(message);
  if (length >= sizeof reply->message) length = sizeof reply->message - 1;
  memcpy(reply->message, message, length);
  reply->message[length] = '\0';
  return status;
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
