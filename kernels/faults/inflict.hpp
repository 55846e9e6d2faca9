// Sends each fault to the code that causes it.
#pragma once

#include "kernels/faults/call_edits.hpp"
#include "kernels/faults/catalogue.hpp"
#include "kernels/faults/kernel/faulty_kernel.hpp"
#include "kernels/faults/misconduct.hpp"
#include "kernels/faults/output_edits.hpp"
#include "kernels/faults/padded_prompt.hpp"
#include "kernels/faults/value_edits.hpp"

namespace attndiff::faults {

inline bool is_in_scope(Scope scope, const attndiff_call& call) {
  const CallFacts facts{call};
  switch (scope) {
    case Scope::any:
      return true;
    case Scope::dense:
      return !facts.is_sparse();
    case Scope::cached:
      return facts.is("cached_attention");
    case Scope::indexer:
      return facts.is("indexer");
    case Scope::top_k:
      return facts.is("top_k");
    case Scope::sparse_attention:
      return facts.is("sparse_attention");
    default:
      return facts.is("attention");
  }
}

inline void inflict(Scope scope, Strike& strike) {
  if (scope == Scope::own_kernel) return run_faulty_kernel(strike);
  switch (strike.flaw.fault) {
    case Fault::padded_prompt_fails_silently:
    case Fault::padded_append_skipped:
    case Fault::rope_position_negative:
      return spoil_padded_prompt(strike);
    case Fault::padded_step_overwrites:
    case Fault::refusal_after_write:
      return retry_refusal_as_prompt(strike);
    case Fault::head_unwritten:
      return leave_head_unwritten(strike);
    case Fault::redundant_passes:
      return strike.run(strike.flaw.value);
    case Fault::runs_on_host:
      return run_on_host(strike);
    case Fault::grid_limit:
      if (is_past_grid_limit(strike)) return;
      break;
    case Fault::hang:
      if (strike.is_live()) hang();
      break;
    case Fault::hang_on_short_sequence:
      if (has_short_sequence(strike)) hang();
      break;
    case Fault::crash:
      if (strike.is_live()) crash();
      break;
    default:
      break;
  }
  edit_call(strike.call, strike.flaw, strike.memory);
  edit_inputs(strike);
  edit_values(strike);
  strike.run();
  edit_outputs(strike);
}

}  // namespace attndiff::faults
