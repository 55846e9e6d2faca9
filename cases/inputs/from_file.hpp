// Q, K and V as a model computed them. A case takes a part of the tensors. Sequences beyond those
// that were stored, and so filler and altered slots too, are copies with hashed signs on their
// channels. Q and K take the same signs, so a copy has the real scores, and yet reading another
// sequence's rows shows.
#pragma once

#include "cases/inputs/input_spec.hpp"
#include "numeric/byte_formats.hpp"

namespace attndiff {

/// A query is the one that the model had at the key that it lines up with, if that was stored.
ATTNDIFF_HOST_DEVICE constexpr int64_t stored_position(const InputSpec& spec, const Token& token) {
  if (token.role != Role::q) return token.position % spec.files.k.length;
  const int64_t first_stored = spec.files.k.length - spec.files.q.length;
  const int64_t skipped = own_key(spec.mask, token.lengths, 0) - first_stored;
  return (token.position + (skipped > 0 && !spec.mask.top_left ? skipped : 0)) %
         spec.files.q.length;
}

/// A case with smaller groups takes the first query heads of each.
ATTNDIFF_HOST_DEVICE constexpr int64_t stored_query_head(const InputSpec& spec, int64_t head) {
  return head / spec.group * (spec.files.q.heads / spec.files.k.heads) + head % spec.group;
}

ATTNDIFF_HOST_DEVICE inline float stored_value(Format format, const void* values, int64_t index) {
  if (is_scaled_byte(format))
    return decode_byte(format, static_cast<const uint8_t*>(values)[index]);
  if (format == Format::fp16) return to_float(static_cast<const Fp16*>(values)[index]);
  if (format == Format::bf16) return to_float(static_cast<const Bf16*>(values)[index]);
  return static_cast<const float*>(values)[index];
}

template <typename Emit>
ATTNDIFF_HOST_DEVICE void file_row(const InputSpec& spec, const Token& token, Emit emit) {
  const FileTensor tensor = spec.files.of(token.role);
  const bool is_query = token.role == Role::q;
  const int64_t sequence =
      is_query ? token.sequence : key_owner(spec, token.sequence, token.position);
  const int64_t head = is_query ? stored_query_head(spec, token.head) : token.head;
  const int32_t channels = channels_of(spec, token.role);
  const int64_t row = (sequence % tensor.sequences * tensor.heads + head) * tensor.length +
                      stored_position(spec, token);
  const bool is_copy = spec.copies_files || sequence >= tensor.sequences;
  const uint64_t signs =
      hash_of(spec.seed, Stream::copies, sequence, kv_head_of(spec, token), token.role == Role::v);
  emit([=](int32_t c) {
    // The last block of a quantised row may ask for more channels than there are.
    const float value =
        c < channels ? stored_value(tensor.format, tensor.values, row * channels + c) : 0;
    return is_copy ? hashed_sign(signs, c) * value : value;
  });
}

}  // namespace attndiff
