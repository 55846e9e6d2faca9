// The front end for "cached_attention", which leaves an ordinary attention call behind.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "kernels/builtin/cache_append.hpp"
#include "kernels/builtin/read_call.hpp"
#include "runtime/target.hpp"

namespace attndiff {

class CacheStep {
 public:
  /// Reads no tensor's data, and leaves the lengths for `run` to judge.
  explicit CacheStep(const attndiff_call& call)
      : args_(read_call(call)),
        tokens_(args_.q_layout.longest),
        total_len_(attndiff_integer(&call, "total_len", 0)),
        k_new_(read_new_tokens(call, "k_new", args_.head_dim)),
        v_new_(read_new_tokens(call, "v_new", args_.v_head_dim)) {
    if (attndiff_integer(&call, "graph", 0) != 0) {
      throw StatusError(ATTNDIFF_UNSUPPORTED, "cached_attention checks kv_lens on the host");
    }
    refuse_unless(attndiff_find_scalar(&call, "total_len") != nullptr, "total_len is missing");
    refuse_unless(attndiff_find_tensor(&call, "kv_lens") != nullptr, "kv_lens is missing");
    const attndiff_tensor* pages = attndiff_find_tensor(&call, "page_table");
    capacity_ = required_tensor(call, "k").shape[2] * (pages != nullptr ? pages->shape[1] : 1);
    read_rope(call);
    args_.kv_layout.longest = std::clamp<int64_t>(total_len_, 0, capacity_);
    if (is_first_prompt()) args_.q_layout.lengths = args_.kv_layout.lengths;
  }

  /// The attention that follows the append. After `run`, its q is the rotated one.
  const AttentionArgs& attention() const { return args_; }

  /// A multiple of 256, so that what follows it in the workspace is as well aligned.
  uint64_t workspace_bytes() const {
    const int64_t elements = rope_.pairs > 0 ? args_.batch * heads() * tokens_ * args_.head_dim : 0;
    return static_cast<uint64_t>(ceil_div(elements * bytes_of(args_.format), 256) * 256);
  }

  /// Refuses a bad window before it writes anything. That check waits for the stream.
  void run(void* workspace, hipStream_t stream) {
    check_window(read_kv_lens(stream));
    TokenGrid{args_.kv_heads, args_.head_dim}.launch(append_to_cache, stream, args_, rope_, k_new_,
                                                     args_.k);
    TokenGrid{args_.kv_heads, args_.v_head_dim}.launch(append_to_cache, stream, args_, Rope{},
                                                       v_new_, args_.v);
    if (rope_.pairs == 0) return;
    const int64_t head_stride = tokens_ * args_.head_dim;
    const HeadTensor rotated{workspace, heads() * head_stride, head_stride, args_.head_dim, 1};
    TokenGrid{heads(), args_.head_dim}.launch(rotate_queries, stream, args_, rope_, rotated);
    args_.q = rotated;
  }

 private:
  int64_t heads() const { return args_.kv_heads * args_.group; }
  bool is_first_prompt() const { return total_len_ == tokens_; }

  HeadTensor read_new_tokens(const attndiff_call& call, const char* name, int channels) const {
    const attndiff_tensor& tensor = required_tensor(call, name);
    const int64_t shape[] = {args_.batch, args_.kv_heads, tokens_, channels};
    refuse_unless(static_cast<Format>(tensor.format) == args_.format &&
                      std::equal(shape, shape + 4, tensor.shape),
                  name + std::string(" has the wrong format or shape"));
    return head_tensor(tensor);
  }

  void read_rope(const attndiff_call& call) {
    const attndiff_tensor* cosines = attndiff_find_tensor(&call, "rope_cos");
    const attndiff_tensor* sines = attndiff_find_tensor(&call, "rope_sin");
    if (cosines == nullptr && sines == nullptr) return;
    refuse_unless(cosines != nullptr && sines != nullptr && cosines->shape[1] == sines->shape[1],
                  "rope_cos and rope_sin must come together, in one shape");
    refuse_unless(2 * cosines->shape[1] <= args_.head_dim, "RoPE has more channels than a head");
    rope_positions_ = cosines->shape[0];
    rope_ = {optional_table<float>(call, "rope_cos", ATTNDIFF_FP32, rope_positions_, 2),
             optional_table<float>(call, "rope_sin", ATTNDIFF_FP32, rope_positions_, 2),
             static_cast<int>(cosines->shape[1]),
             attndiff_integer(&call, "rope_interleaved", 0) != 0};
  }

  std::vector<int32_t> read_kv_lens(hipStream_t stream) const {
    const Table<int32_t>& table = args_.kv_layout.lengths;
    std::vector<int32_t> lengths(static_cast<size_t>(args_.batch));
    const int64_t run = table.row_stride == 1 ? args_.batch : 1;
    for (int64_t first = 0; first < args_.batch; first += run) {
      copy_to_host(lengths.data() + first, table.data + first * table.row_stride,
                   static_cast<size_t>(run) * sizeof(int32_t), stream);
    }
    return lengths;
  }

  void check_window(const std::vector<int32_t>& kv_lens) const {
    const auto refuse = [&](const std::string& why) {
      throw StatusError(ATTNDIFF_REFUSED, "a window of " + std::to_string(tokens_) +
                                              " rows with total_len " + std::to_string(total_len_) +
                                              ": " + why);
    };
    int64_t longest = 0;
    for (size_t i = 0; i < kv_lens.size(); ++i) {
      const int64_t length = kv_lens[i];
      longest = std::max(longest, length);
      if (is_first_prompt() ? length >= 0 && length <= tokens_ : length >= tokens_) continue;
      refuse("kv_lens[" + std::to_string(i) + "] is " + std::to_string(length) +
             (is_first_prompt() ? ", which a first prompt of that many rows cannot hold"
                                : ", so its past is negative; only a first prompt may be padded"));
    }
    if (!is_first_prompt() && longest != total_len_) {
      refuse("the largest of kv_lens is " + std::to_string(longest));
    }
    if (total_len_ > capacity_) refuse("the cache's capacity is " + std::to_string(capacity_));
    if (rope_.pairs > 0 && longest > rope_positions_) {
      refuse("the RoPE tables have only " + std::to_string(rope_positions_) + " positions");
    }
  }

  AttentionArgs args_;
  int64_t tokens_, total_len_;
  HeadTensor k_new_, v_new_;
  int64_t capacity_ = 0;
  Rope rope_{};
  int64_t rope_positions_ = 0;
};

}  // namespace attndiff
