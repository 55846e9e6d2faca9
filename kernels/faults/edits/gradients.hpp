// For faults of "attention_backward" that edit its tensors.
#pragma once

#include "kernels/backward/gradient_args.hpp"
#include "kernels/faults/edits/copies.hpp"

namespace attndiff::faults {

/// One slot of one head of a tensor, seen from a sequence.
struct Slot {
  __device__ int64_t token() const { return slot - tokens.first_slot; }
  __device__ bool is_padding() const { return token() < 0 || token() >= tokens.length; }
  __device__ int64_t in(const HeadTensor& tensor) const {
    return tensor.offset(tokens.outer, head, slot);
  }

  int64_t sequence, head, slot;
  Tokens tokens;
};

template <typename Edit>
struct EditSlots {
  __device__ void operator()(int64_t sequence_and_head, int64_t index) const {
    const int64_t sequence = sequence_and_head / heads;
    const Tokens tokens = layout.of(sequence);
    const Slot slot{sequence, sequence_and_head % heads, index, tokens};
    // A packed sequence's other slots are its neighbours'.
    if (layout.prefix_sums.data == nullptr || !slot.is_padding()) edit(slot);
  }

  Edit edit;
  TokenLayout layout;
  int64_t heads;
};

/// Calls `edit(slot)` on the device for each slot of the queries, or of the keys, padding included.
template <typename Edit>
void edit_slots(Strike& strike, bool of_queries, Edit edit) {
  const backward::GradientArgs args = backward::read_gradient_call(strike.call.get());
  const backward::RowCounts rows = of_queries ? args.query_rows : args.key_rows;
  const TokenLayout& layout = of_queries ? args.forward.q_layout : args.forward.kv_layout;
  strike.launch(args.forward.batch * rows.heads, rows.slots,
                EditSlots<Edit>{edit, layout, rows.heads});
}

inline backward::FloatRows rows_named(Strike& strike, const char* name) {
  return backward::float_rows(*strike.call.tensor(name));
}

struct ClearAllBut {
  static constexpr int64_t kEvery = -1;

  __device__ void operator()(const Slot& slot) const {
    if ((sequence == kEvery || slot.sequence == sequence) && (head == kEvery || slot.head == head))
      return;
    for (int channel = 0; channel < rows.channels; ++channel) rows.store(slot.in(rows), channel, 0);
  }

  backward::FloatRows rows;
  int64_t sequence, head;
};

/// After a sound run, overwrites one output with the share of one sequence or one head.
inline void keep_one_share(Strike& strike, std::string_view output, int64_t sequence,
                           int64_t head) {
  for (const char* other : {"dq", "dk", "dv", "d_sinks", "d_mask"}) {
    if (attndiff_tensor* tensor = strike.call.tensor(other); tensor != nullptr && other != output)
      tensor->data = strike.scratch<uint8_t>(extent_bytes(*tensor));
  }
  move_to_scratch(strike, *strike.call.tensor("d_out"));
  edit_slots(strike, true, ClearAllBut{rows_named(strike, "d_out"), sequence, head});
  strike.run();
}

}  // namespace attndiff::faults
