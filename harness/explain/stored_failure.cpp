#include "harness/explain/stored_failure.hpp"

#include <algorithm>
#include <set>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/judge/promise_checks.hpp"

namespace attndiff::explain {

std::vector<const StoredResult*> stored_failures(const StoredRun& run, const std::string& id,
                                                 const std::string& implementation) {
  const FailurePolicy policy = run.policy();
  std::set<uint64_t> named;
  std::vector<const StoredResult*> failures;
  for (const StoredResult& result : run.results) {
    if (!implementation.empty() && result.implementation() != implementation) continue;
    if (!id.empty() && !hex64(result.id).starts_with(lowercase(id))) continue;
    if (!id.empty()) named.insert(result.id);
    const bool counts =
        id.empty() ? policy.fails(result.verdict()) : result.verdict() != Verdict::pass;
    if (counts && (always_fails(result.verdict()) || result.verdict() == Verdict::drift))
      failures.push_back(&result);
  }
  if (!id.empty() && named.size() != 1) {
    throw InputError((run.folder / "results.jsonl").string(),
                     named.empty() ? "no result has the id " + in_quotes(id)
                                   : "the ids of " + counted(std::ssize(named), "case") +
                                         " start with " + in_quotes(id) + "; give more digits");
  }
  // Of an audit's failures, only the stored one can be made again.
  const auto lacks_command = [](const StoredResult* result) {
    return shell_line(result->whole().repro).empty();
  };
  if (!std::ranges::all_of(failures, lacks_command)) std::erase_if(failures, lacks_command);
  std::ranges::stable_sort(failures, {}, [](const StoredResult* result) {
    const Case c = result->axes();
    // A hang comes last, since each of its probes costs a timeout.
    return std::tuple(!always_fails(result->verdict()), result->verdict() == Verdict::hang,
                      c.kv_len, query_length(c), c.batch * c.heads);
  });
  return failures;
}

Lead lead_of(const StoredRun& run, const StoredResult& stored, const Promises& promises) {
  const Result failure = stored.whole();
  Lead lead{failure.axes, failure.verdict};
  BitEquality bits;
  for (const StoredResult& result : run.results) {
    if (&result == &stored) break;
    if (result.implementation() != failure.implementation) continue;
    bits.add(result.whole());
    if (is_tested(result.verdict())) lead.earlier.push_back(result.axes());
  }
  Result compared = failure;
  compared.checks.clear();
  const std::optional<BitEquality::Output> other =
      check_promises(bits.add(failure), {{failure.implementation, promises}}, compared);
  // Any other check that failed says more than two outputs' bits do.
  if (other && check_failed(compared, symptom_of(failure).check))
    lead.twins = {failure.axes, other->axes};
  return lead;
}

}  // namespace attndiff::explain
