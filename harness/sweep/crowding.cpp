#include "harness/sweep/crowding.hpp"

#include "cases/text.hpp"

namespace attndiff {

double host_bytes(const Case& c, const Implementation& implementation) {
  if (implementation.on_gpu() && !implementation.loaded().uploads_itself) return 0;
  const int64_t rows = query_length(c) * heads_on_rank(c) + c.kv_len * kv_heads_on_rank(c);
  return static_cast<double>(rows) * static_cast<double>(c.batch) *
         static_cast<double>((c.head_dim + value_head_dim(c)) * sizeof(float));
}

bool was_crowded_out(const Result& result, const LaneSettings& lane) {
  if (lane.on_host == 1 || result.measured || result.device.empty()) return false;
  const std::string message = lowercase(result.message);
  const auto says = [&](const char* words) { return message.find(words) != std::string::npos; };
  if (says("when memory runs out") || says("bad_alloc")) return true;
  if (!says("too large for the memory") && !says("out of memory")) return false;
  return result.device != "gpu" || lane.on_gpu > 1 || says("host");
}

}  // namespace attndiff
