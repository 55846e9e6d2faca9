#include "harness/audit/library/entry.hpp"

#include <memory>
#include <span>
#include <vector>

#include "cases/input_error.hpp"
#include "harness/audit/library/late_work.hpp"
#include "harness/audit/library/subject.hpp"

namespace attndiff::audit {
namespace {

/// A call's lists are the caller's only until it returns.
struct KeptParts {
  std::vector<attndiff_call> parts;
  std::vector<std::vector<attndiff_scalar>> scalars;
  std::vector<std::vector<attndiff_tensor>> tensors;

  KeptParts(std::span<const attndiff_call> given, int64_t call)
      : parts(given.begin(), given.end()) {
    const auto keep = [call](auto& lists, const auto* first, int64_t count) {
      return lists.emplace_back(first + call * count, first + (call + 1) * count).data();
    };
    for (attndiff_call& part : parts) {
      part.scalars = keep(scalars, part.scalars, part.scalar_count);
      part.tensors = keep(tensors, part.tensors, part.tensor_count);
    }
  }
};

Outcome outcome_of(Verdict verdict) {
  if (always_fails(verdict)) return Outcome::wrong;
  return is_tested(verdict) ? Outcome::right : Outcome::inconclusive;
}

void conclude_with(Outcome outcome, std::string_view message, Judgement& judgement) {
  judgement.message[message.copy(judgement.message, sizeof judgement.message - 1)] = '\0';
  judgement.outcome = outcome;
}

/// No exception may reach the caller, which is not C++.
template <typename Body>
void guarded(Judgement& judgement, Body body) {
  try {
    body();
  } catch (const InputError& error) {
    conclude_with(Outcome::invalid, error.what(), judgement);
  } catch (const std::exception& error) {
    conclude_with(Outcome::failed, error.what(), judgement);
  }
}

}  // namespace
}  // namespace attndiff::audit

void attndiff_judge(const attndiff_call* parts, int64_t count, int64_t calls, const char* subject,
                    const std::atomic<int32_t>* arrived, attndiff::audit::Judgement* judgements) {
  using namespace attndiff::audit;
  const std::span given(parts, static_cast<size_t>(count));
  Subject* known = nullptr;
  for (int64_t call = 0; call < calls; ++call) {
    Judgement* judgement = judgements + call;
    judgement->outcome = Outcome::pending;
    guarded(*judgement, [&] {
      if (known == nullptr) known = &subject_named(subject);
      auto work = [kept = std::make_shared<KeptParts>(given, call), known, judgement] {
        guarded(*judgement, [&] {
          const attndiff::Result result = known->judge(kept->parts);
          conclude_with(outcome_of(result.verdict), result.message, *judgement);
        });
      };
      if (arrived == nullptr) return work();
      do_once_set(*arrived, std::move(work));
    });
  }
}
