// Faults that only change what a call says: its scalars, strides and formats.
#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

/// A row that saw one key gets a window of 0, which by the operator's definition hides that key.
inline void lose_oldest_key(EditedCall& call) {
  // With either, the edge of a window cannot be put on the key that the last row sees first.
  if (call.integer("top_left") != 0 || call.tensor("mask") != nullptr)
    throw StatusError(ATTNDIFF_UNSUPPORTED, "lost-key cannot spoil a call with top_left or a mask");
  const int64_t kv_len = call.integer("max_kv_len", call.tensor("k")->shape[2]);
  const int64_t chunk = call.integer("chunk");
  const int64_t in_chunk = chunk > 0 ? (kv_len - 1) % chunk + 1 : kv_len;
  const int64_t seen = std::min(in_chunk, call.integer("window", kv_len));
  if (seen > 0) call.set_integer("window", seen - 1);
}

inline void widen_window(EditedCall& call, int64_t keys) {
  if (const int64_t window = call.integer("window"); window > 0)
    call.set_integer("window", std::max<int64_t>(window + keys, 0));
}

inline void swap_causal_anchor(EditedCall& call) {
  if (call.integer("top_left") != 0) return call.remove("top_left");
  call.set_integer("top_left", 1);
}

/// A narrower mask would be read past its end.
inline void confuse_mask_dtype(EditedCall& call) {
  attndiff_tensor* mask = call.tensor("mask");
  const int32_t format = call.tensor("q")->format;
  const auto bytes = [](int32_t of) { return bytes_of(static_cast<Format>(of)); };
  if (mask != nullptr && bytes(mask->format) >= bytes(format)) mask->format = format;
}

inline void copy_strides(const attndiff_tensor& from, attndiff_tensor& to) {
  if (std::equal(from.shape, from.shape + 4, to.shape)) std::copy_n(from.strides, 4, to.strides);
}

inline void reuse_first_strides(EditedCall& call, Memory& memory) {
  std::string shapes;
  for (const char* name : {"q", "k", "v"}) {
    for (int i = 0; i < 4; ++i) shapes.append(std::to_string(call.tensor(name)->shape[i])) += ' ';
  }
  for (const char* name : {"q", "k", "v"}) {
    attndiff_tensor& tensor = *call.tensor(name);
    copy_strides(memory.first_seen.emplace(shapes + name, tensor).first->second, tensor);
  }
}

inline void read_fnuz_as_ocp(EditedCall& call) {
  const int32_t given = call.tensor("k")->format;
  if (given != ATTNDIFF_FP8_E4M3_FNUZ && given != ATTNDIFF_FP8_E5M2_FNUZ) return;
  const int32_t ocp = given == ATTNDIFF_FP8_E4M3_FNUZ ? ATTNDIFF_FP8_E4M3 : ATTNDIFF_FP8_E5M2;
  call.tensor("k")->format = call.tensor("v")->format = ocp;
  call.set_integer("kv_format", ocp);
}

/// Does nothing for a fault of another sort.
inline void edit_call(EditedCall& call, Flaw flaw, Memory& memory) {
  switch (flaw.fault) {
    case Fault::lost_key:
      return lose_oldest_key(call);
    case Fault::wrong_scale:
      return call.set_real("scale",
                           call.real("scale") * static_cast<double>(100 + flaw.value) / 100);
    case Fault::window_too_wide:
      return widen_window(call, flaw.value);
    case Fault::window_too_narrow:
      return widen_window(call, -flaw.value);
    case Fault::wrong_causal_anchor:
      return swap_causal_anchor(call);
    case Fault::one_sided_window:
      return call.remove("window_right");
    case Fault::mask_assumed_dense:
      if (attndiff_tensor* mask = call.tensor("mask")) assume_contiguous(*mask);
      return;
    case Fault::mask_dtype_confused:
      return confuse_mask_dtype(call);
    case Fault::sinks_ignored:
      return call.remove("sinks");
    case Fault::sinks_need_window:
      if (call.integer("window") == 0) call.remove("sinks");
      return;
    case Fault::paged_sinks_ignored:
      if (call.tensor("page_table") != nullptr) call.remove("sinks");
      return;
    case Fault::window_needs_causal:
      if (call.integer("causal") == 0) call.remove("window");
      return;
    case Fault::softcap_ignored:
      return call.remove("softcap");
    case Fault::alibi_ignored:
      return call.remove("alibi_slopes");
    case Fault::stale_plan:
      return reuse_first_strides(call, memory);
    case Fault::q_assumed_contiguous:
      return assume_contiguous(*call.tensor("q"));
    case Fault::out_assumed_contiguous:
      return assume_contiguous(*call.tensor("out"));
    case Fault::v_strides_from_k:
      return copy_strides(*call.tensor("k"), *call.tensor("v"));
    case Fault::lse_unwritten:
      return call.remove("lse");
    case Fault::fnuz_read_as_ocp:
      return read_fnuz_as_ocp(call);
    case Fault::sparse_fnuz_read_as_ocp:
      call.remove("cache_fnuz");
      return call.remove("window_fnuz");
    case Fault::one_split:
      if (std::string_view(call.get().op) != "top_k") call.set_integer("splits", 1);
      return;
    default:
      return;
  }
}

}  // namespace attndiff::faults
