#include "harness/needle/needle_record.hpp"

#include <algorithm>

#include "cases/text.hpp"

namespace attndiff {

bool NeedleAnswer::has_every_code() const {
  return std::ranges::count(recalls, Recall::found) == std::ssize(recalls);
}

bool NeedleAnswer::passed() const {
  return has_every_code() && !repeats && !(demands.pairing && mispaired) &&
         !(demands.ending && hit_limit);
}

std::string TrialCount::text() const {
  return with_commas(passed) + " of " + with_commas(total());
}

std::vector<const NeedleAnswer*> answers_of(const NeedleProbe& probe, Whose whose) {
  std::vector<const NeedleAnswer*> answers;
  for (const NeedleTrial& trial : probe.trials) {
    if (whose == Whose::server) answers.push_back(&trial.answer);
    if (whose == Whose::reference && trial.reference) answers.push_back(&*trial.reference);
  }
  return answers;
}

TrialCount count_trials(const NeedleProbe& probe, Whose whose) {
  TrialCount count;
  for (const NeedleAnswer* answer : answers_of(probe, whose)) count.add(*answer);
  return count;
}

std::array<int64_t, 3> count_recalls(const NeedleProbe& probe, Whose whose, size_t depth) {
  std::array<int64_t, 3> counts{};
  for (const NeedleAnswer* answer : answers_of(probe, whose)) {
    if (depth < answer->recalls.size()) ++counts[static_cast<size_t>(answer->recalls[depth])];
  }
  return counts;
}

std::vector<double> timings(const NeedleProbe& probe, Whose whose, double NeedleAnswer::*timing) {
  std::vector<double> values;
  for (const NeedleAnswer* answer : answers_of(probe, whose)) {
    if (answer->*timing > 0) values.push_back(answer->*timing);
  }
  std::ranges::sort(values);
  return values;
}

double median_timing(const NeedleProbe& probe, Whose whose, double NeedleAnswer::*timing) {
  const std::vector<double> values = timings(probe, whose, timing);
  return values.empty() ? 0 : values[values.size() / 2];
}

}  // namespace attndiff
