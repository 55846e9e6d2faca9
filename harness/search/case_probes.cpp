#include "harness/search/case_probes.hpp"

#include "cases/sequence_lists.hpp"
#include "harness/process/interruption.hpp"
#include "numeric/hash.hpp"

namespace attndiff {
namespace {

/// Inputs whose budget could not have failed take nothing from others that passed.
int weight_in_probe(const Result& result) {
  return result.verdict == Verdict::inconclusive ? -1 : static_cast<int>(result.verdict);
}

}  // namespace

CaseProbes::CaseProbes(const SearchTarget& target, const SearchRange& range,
                       Implementation& implementation, const BisectionContext& context)
    : target_(target),
      axis_(*range.axis),
      implementation_(implementation),
      context_(context),
      judge_(context.settings),
      is_idle_(range.first < range.last &&
               case_id(case_at(range.first)) == case_id(case_at(range.last))),
      distrusts_gpu_oracle_(implementation.oracle() != nullptr &&
                            !implementation.oracle()->faults().empty()),
      log_key_(case_id(target.axes)) {
  for (const char letter : implementation.config().name)
    log_key_ = hash_at(log_key_, static_cast<unsigned char>(letter));
  // Tries that the GPU oracle judged are not replayed once it has been given up.
  if (distrusts_gpu_oracle_) log_key_ = hash_at(log_key_, 0);
}

Case CaseProbes::case_at(int64_t value) const {
  Case c = target_.axes;
  axis_.set_in(c, value);
  return c;
}

bool CaseProbes::is_possible(int64_t value) {
  std::string cause;
  if (is_idle_) {
    cause = std::string(axis_.name) + " has no effect on this case";
  } else if (is_fixed_by_sequences(target_.axes, axis_.field)) {
    // The one value that fits the list would look like a search, or like a threshold.
    cause = "sequences fixes " + std::string(axis_.name) + "; `attndiff explain` shrinks the list";
  } else if (std::optional<CaseFault> fault = find_fault(case_at(value))) {
    cause = std::move(fault->cause);
  }
  values_[value].deciding.message = cause;
  return cause.empty();
}

Result CaseProbes::run(int64_t value, bool is_first_try) {
  Case c = case_at(value);
  std::optional<Result> worst;
  for (const Generator inputs : target_.inputs) {
    throw_if_interrupted();
    c.inputs = inputs;
    const Result* stored =
        is_first_try ? context_.earlier.find(implementation_.config().name, c) : nullptr;
    if (stored != nullptr && distrusts_gpu_oracle_ && stored->measured &&
        stored->measured->oracle == kGpuOracle)
      stored = nullptr;
    Result result = stored != nullptr ? *stored : judge_.judge(c, implementation_);
    if (stored == nullptr && context_.settings.policy.fails(Verdict::inconclusive))
      judge_.check_options(result, implementation_);
    if (stored == nullptr) context_.on_progress(result);
    if (stored == nullptr && is_first_try) context_.store(result);
    if (Tried& tried = values_[value]; result.measured && tried.kernels.empty()) {
      tried.kernels = kernels_of(result);
      tried.is_traced = !result.measured->kernels.empty();
      any_is_traced_ = any_is_traced_ || tried.is_traced;
    }
    if (context_.settings.policy.fails(result.verdict)) return result;
    if (!worst || weight_in_probe(result) > weight_in_probe(*worst)) worst = std::move(result);
  }
  return worst.value_or(Result{});
}

std::vector<std::string> CaseProbes::kernels_at(int64_t value) const {
  const Tried& tried = values_.at(value);
  // A path among traced kernels would look like a switch.
  return tried.is_traced == any_is_traced_ ? tried.kernels : std::vector<std::string>{};
}

void CaseProbes::audit_oracle(int64_t value) const {
  const auto tried = values_.find(value);
  if (tried == values_.end() || tried->second.attempts == 0) return;
  Case c = case_at(value);
  for (const Generator inputs : target_.inputs) {
    c.inputs = inputs;
    audit_closely(c, implementation_);
  }
}

Verdict CaseProbes::verdict_at(int64_t value) {
  const FailurePolicy& policy = context_.settings.policy;
  Tried& tried = values_[value];
  const int64_t attempt = tried.attempts++;
  if (attempt == 0) {
    tried.deciding = run(value, true);
    tried.first_verdict = tried.deciding.verdict;
  }
  const uint64_t key = hash_at(log_key_, value);
  const bool failure_is_stored = policy.fails(tried.deciding.verdict);
  const std::optional<Verdict> logged = context_.retries.find(key, attempt);
  if (logged && (failure_is_stored || !policy.fails(*logged))) {
    if (attempt == 0) tried.first_verdict = *logged;
    return *logged;
  }
  if (attempt == 0) return tried.first_verdict;

  context_.retries.add(key, 0, tried.first_verdict);
  Result result = run(value, false);
  const Verdict verdict = result.verdict;
  // Logged first: a logged failure that has no result is run again, but a result cannot be undone.
  context_.retries.add(key, attempt, verdict);
  if (policy.fails(verdict) && !failure_is_stored) {
    context_.store(result);
    tried.deciding = std::move(result);
  }
  return verdict;
}

}  // namespace attndiff
