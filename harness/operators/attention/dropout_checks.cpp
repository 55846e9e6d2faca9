#include "harness/operators/attention/dropout_checks.hpp"

namespace attndiff {

std::vector<WorkerCheck> check_dropout(const MaskReading& own, const KeptWeights& again,
                                       const KeptWeights& reseeded, DropRates rates) {
  // Such a fault is not one of dropout's, and is left to the budget to name.
  if (!own.gains.are_alike()) {
    return {{kDropoutRateCheck.name,
             "its dropout mask cannot be trusted, since equal scores did not get equal weights",
             WorkerCheck::Basis::blind}};
  }
  std::vector<WorkerCheck> checks;
  const auto passes = [&](const CheckInfo& check, const MaskFinding& found) {
    if (found.could_fail) checks.push_back({check.name, found.fault});
    return found.fault.empty();
  };
  if (!passes(kDropoutRepeatCheck, test_repeat(own.mask, again, rates))) return checks;
  const MaskFinding rate = test_rate(own.mask, rates);
  const bool has_right_rate = passes(kDropoutRateCheck, rate);
  passes(kDropoutScaleCheck, own.gains.test());
  if (!has_right_rate) return checks;

  const MaskFinding seeds = test_seeds(own.mask, reseeded, rates);
  passes(kDropoutSeedCheck, seeds);
  // Copies of one pattern would also make the counts of the tiles stray.
  const bool heads_differ = passes(kDropoutHeadsCheck, test_heads(own.mask, rates));
  if (passes(kDropoutSequencesCheck, test_sequences(own.mask, rates)) && heads_differ)
    passes(kDropoutTilesCheck, test_tiles(own.mask, rates));
  if (!rate.could_fail || !seeds.could_fail) {
    checks.push_back({(rate.could_fail ? kDropoutSeedCheck : kDropoutRateCheck).name,
                      std::string("the output is right, but there are too few weights to show a ") +
                          (rate.could_fail ? "constant dropout seed" : "wrong dropout rate"),
                      WorkerCheck::Basis::blind});
  }
  return checks;
}

}  // namespace attndiff
