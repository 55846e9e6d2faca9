// What python/attndiff/judge_library.py calls, in the process that made an attention call.
#pragma once

#include <atomic>

#include "attndiff/plugin.h"

namespace attndiff::audit {

enum class Outcome : int32_t { pending, right, inconclusive, wrong, invalid, failed };

struct Judgement {
  std::atomic<Outcome> outcome;  // written last
  char message[2044];
};

}  // namespace attndiff::audit

/// Judges a call whose tensors, the outputs included, are in the host's memory. `subject` is JSON,
/// which subject.hpp describes. A call may come as several parts, of which the worst counts.
///
/// The parts stand for `calls` calls, with a judgement for each: every list of scalars or of
/// tensors is followed by the next call's.
///
/// With `arrived`, it returns at once, and other threads judge the call once that flag is not 0.
/// The tensors' values need not be there until then. They and all names must stay while the outcome
/// is pending.
extern "C" ATTNDIFF_EXPORT void attndiff_judge(const attndiff_call* parts, int64_t count,
                                               int64_t calls, const char* subject,
                                               const std::atomic<int32_t>* arrived,
                                               attndiff::audit::Judgement* judgements);
