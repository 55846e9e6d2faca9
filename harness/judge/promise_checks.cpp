#include "harness/judge/promise_checks.hpp"

#include <algorithm>
#include <array>

namespace attndiff {
namespace {

bool is_promised(const BitEquality::Comparison& comparison, const char* promise,
                 const std::string& name, const std::map<std::string, Promises>& promises) {
  const Promises& own = promises.at(name);
  if (comparison.variation != Variation::implementations) return own.makes(promise);
  const std::string& other = comparison.other.implementation;
  return std::ranges::count(own.same_as, other) +
             std::ranges::count(promises.at(other).same_as, name) >
         0;
}

}  // namespace

std::optional<BitEquality::Output> check_promises(
    const std::vector<BitEquality::Comparison>& comparisons,
    const std::map<std::string, Promises>& promises, Result& result) {
  constexpr std::array kNames = {
      std::pair{Variation::splits, kSplitsPromise}, std::pair{Variation::layouts, kLayoutsPromise},
      std::pair{Variation::modes, kModesPromise}, std::pair{Variation::batches, kBatchesPromise},
      std::pair{Variation::implementations, kSameAsPromise}};
  // Where this case alone need not repeat its own bits, it need not have another's.
  const Promises& own = promises.at(result.implementation);
  if (own.makes(kRerunsPromise) &&
      !own.for_case(result.axes, {result.device == "gpu"}).makes(kRerunsPromise))
    return std::nullopt;
  std::optional<BitEquality::Output> first_broken;
  for (const auto& [variation, name] : kNames) {
    bool promised = false;
    const BitEquality::Output* broken = nullptr;
    for (const BitEquality::Comparison& comparison : comparisons) {
      if (comparison.variation != variation ||
          !is_promised(comparison, name, result.implementation, promises))
        continue;
      promised = true;
      if (!comparison.equal && broken == nullptr) broken = &comparison.other;
    }
    if (broken != nullptr) {
      result.add_check(name, Verdict::wrong,
                       "the promise `" + std::string(name) + "` is broken: the bits differ from " +
                           broken->implementation + " on [" + case_text(broken->axes) + "]");
      if (!first_broken) first_broken = *broken;
    } else if (promised) {
      result.add_check(name, Verdict::pass, "");
    }
  }
  return first_broken;
}

}  // namespace attndiff
