#pragma once

#include "cases/inputs/quantised_cache.hpp"
#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

/// Gives each element of an 8-bit cache the value that `decode` makes of its byte and its scale.
inline void decode_cache(Model& m, std::function<double(Role, uint8_t code, double scale)> decode) {
  const InputSpec& spec = m.sample.problem.inputs;
  if (!is_scaled_byte(spec.kv_format)) return;
  m.source.read = [&spec, read = m.source.read, decode = std::move(decode)](
                      Role role, int64_t sequence, int64_t head, int64_t position, double* out) {
    read(role, sequence, head, position, out);
    float scale = 1;
    for (int32_t c = 0; role != Role::q && c < channels_of(spec, role); ++c) {
      if (c % kBlockChannels == 0)
        scale = cache_scale(spec, {role, sequence, head, position, {}}, c / kBlockChannels);
      out[c] = decode(role, encode_byte(spec.kv_format, static_cast<float>(out[c] / scale)), scale);
    }
  };
}

}  // namespace attndiff::explain
