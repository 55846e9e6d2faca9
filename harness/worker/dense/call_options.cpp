#include "harness/worker/dense/call_options.hpp"

namespace attndiff {

void add_options(Call& call, const Case& c, const Problem& problem) {
  const auto add_if = [&](bool wanted, const char* name, int64_t value) {
    if (wanted) call.add_integer(name, value);
  };
  const Mask& mask = problem.mask;
  call.add_real("scale", problem.scale);
  add_if(mask.causal, "causal", 1);
  add_if(mask.top_left, "top_left", 1);
  add_if(mask.window > 0, "window", mask.window);
  add_if(mask.window_right != Mask::kOpen, "window_right", mask.window_right);
  add_if(mask.chunk > 0, "chunk", mask.chunk);
  if (problem.softcap > 0) call.add_real("softcap", problem.softcap);
  if (!problem.alibi_slopes.empty())
    call.add_input("alibi_slopes", Format::fp32, {problem.heads}, problem.alibi_slopes.data());
  if (!problem.sinks.empty())
    call.add_input("sinks", Format::fp32, {problem.heads}, problem.sinks.data());
  add_if(problem.v_head_dim != problem.head_dim, "v_head_dim", problem.v_head_dim);
  add_if(problem.inputs.kv_format != problem.dtype, "kv_format",
         static_cast<int64_t>(problem.inputs.kv_format));
  add_if(c.splits != kUnset, "splits", c.splits);
  add_if(c.misalign != 0, "misalign", c.misalign);
  add_if(!holds(c.mode, Mode::eager), "own_stream", 1);
  add_if(holds(c.mode, Mode::graph), "graph", 1);
}

void replace_options(const Call& call, const Problem& problem) {
  call.replace("alibi_slopes", problem.alibi_slopes.data());
  call.replace("sinks", problem.sinks.data());
}

}  // namespace attndiff
