// Calls the plug-in named by the option `wraps`, and misbehaves as the option `does` says when
// there are exactly 200 keys, or so many slots in a page. It takes fp32 cases.
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>

#include "attndiff/plugin.h"

namespace {

const attndiff_plugin* inner = nullptr;
std::string does;

int32_t describe(const attndiff_option* options, int64_t count, attndiff_description* description,
                 attndiff_reply* reply) {
  for (int64_t i = 0; i < count; ++i) {
    const std::string name = options[i].name;
    if (name == "does") does = options[i].value;
    if (name != "wraps") continue;
    void* entry = dlsym(dlopen(options[i].value, RTLD_NOW), "attndiff_plugin_entry");
    inner = reinterpret_cast<decltype(&attndiff_plugin_entry)>(entry)(ATTNDIFF_ABI_VERSION);
  }
  if (does == "die-loading") std::raise(SIGKILL);
  const int32_t status = inner->describe(nullptr, 0, description, reply);
  if (does == "upload") description->gpu = "a GPU of its own";
  return status;
}

int32_t prepare(void* self, const attndiff_call* call, void** plan, attndiff_reply* reply) {
  if (does == "decline-all") return attndiff_fail(reply, ATTNDIFF_UNSUPPORTED, "not today");
  return inner->prepare != nullptr ? inner->prepare(self, call, plan, reply) : ATTNDIFF_OK;
}

void release(void* self, void* plan) {
  if (inner->release != nullptr) inner->release(self, plan);
}

void spoil(const attndiff_call* call, float* out, int64_t count, float poison) {
  static int calls = 0;
  const auto nudge = [&] { out[0] = std::nextafter(out[0], INFINITY); };
  if (does == "nan") out[count - 1] = NAN;
  if (does == "infinity") out[count - 1] = -INFINITY;
  if (does == "skip-store") out[count - 1] = poison;
  if (does == "overrun") out[count] = 0;
  if (does == "underrun") out[-1] = 0;
  if (does == "race" && ++calls % 2 == 0) nudge();
  if (does == "nudge") nudge();
  if (does == "nudge-splits" && attndiff_find_scalar(call, "splits") != nullptr) nudge();
  if (does == "nudge-layouts" && attndiff_find_tensor(call, "cu_seqlens_q") != nullptr) nudge();
  for (int64_t i = 0; does == "gain" && i < count; ++i) out[i] *= 1.0001F;
}

/// See harness/worker/test_clock.hpp.
void take_seconds(const char* seconds) {
  setenv("ATTNDIFF_TEST_CLOCK", seconds, 1);
}

/// The file `times` has a line for each length: its keys, a count, the seconds that so many of its
/// first calls take, and those of the rest.
void take_listed_time(int64_t keys) {
  static std::map<int64_t, int64_t> calls;
  std::ifstream times("times");
  std::string first;
  std::string later;
  for (int64_t length = 0, count = 0; times >> length >> count >> first >> later;) {
    if (length == keys) take_seconds((calls[keys]++ < count ? first : later).c_str());
  }
}

int32_t enqueue(void* self, void* plan, const attndiff_call* call, attndiff_reply* reply) {
  if (does == "keep-times") take_listed_time(attndiff_find_tensor(call, "k")->shape[2]);
  if (does.starts_with("dawdle")) take_seconds("0.001");
  for (int i = 0; does == "chatter" && i < 20000; ++i)
    std::printf("chatter %d %d\n", i, std::getchar());
  if (attndiff_find_tensor(call, "k")->shape[2] != 200)
    return inner->enqueue(self, plan, call, reply);
  // The folder outlasts the worker, and the run.
  if (does == "hang-then-abort") does = mkdir("has-hung", 0700) == 0 ? "hang" : "abort";
  if (does == "abort") {
    std::puts("assertion 7 failed");
    std::abort();
  }
  if (does == "exit") std::_Exit(0);
  static int calls = 0;
  if (does == "dawdle" || (does == "dawdle-at-first" && ++calls <= 4)) take_seconds("0.06");
  if (does == "sleep") usleep(60'000);
  if (does == "hang") {
    std::printf("pid %d\n", getpid());
    while (true) pause();
  }
  if (does == "throw") throw std::runtime_error("out of ideas");
  if (does == "error")
    return attndiff_fail(reply, ATTNDIFF_ERROR, "\x1b[31m\xFF\"launch\"\n::error::failed");
  if (does == "refuse") return attndiff_fail(reply, ATTNDIFF_REFUSED, "bad lengths");
  if (does == "decline") return attndiff_fail(reply, ATTNDIFF_UNSUPPORTED, "no kernel for this");

  if (does == "stray-page") {
    const attndiff_tensor* v = attndiff_find_tensor(call, "v");
    static_cast<float*>(v->data)[v->shape[0] / 2 * v->strides[0]] = 1;
  }

  const attndiff_tensor* tensor = attndiff_find_tensor(call, "out");
  if (tensor == nullptr) return inner->enqueue(self, plan, call, reply);
  auto* out = static_cast<float*>(tensor->data);
  const float poison = out[0];
  const int32_t status = inner->enqueue(self, plan, call, reply);
  spoil(call, out, tensor->shape[0] * tensor->strides[0], poison);
  return status;
}

}  // namespace

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  static const attndiff_plugin plugin = {
      std::getenv("FUTURE_ABI") != nullptr ? 99U : ATTNDIFF_ABI_VERSION,
      sizeof(attndiff_plugin),
      describe,
      nullptr,
      prepare,
      enqueue,
      release};
  return &plugin;
}
