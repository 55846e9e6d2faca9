#include "harness/explain/measurement.hpp"

#include <algorithm>
#include <set>

#include "harness/explain/error_map.hpp"
#include "harness/explain/rules/facets.hpp"

namespace attndiff::explain {
namespace {

constexpr size_t kMostCasesRead = 5;
constexpr size_t kMostCasesUnread = 3;
/// With fewer keys a row says little.
constexpr int64_t kRoomyKeys = 24;

/// The case as given, if it has room, and then those whose wrong rows differ most.
std::vector<const Sample*> samples_to_read(std::span<const Specimen> specimens, const Case& given) {
  std::vector<const Specimen*> sorted;
  for (const Specimen& specimen : specimens) sorted.push_back(&specimen);
  std::ranges::stable_sort(sorted, std::greater(), [&](const Specimen* specimen) {
    const Sample& sample = specimen->worst();
    const ErrorMap map = map_errors(sample);
    const bool is_roomy = sample.truth.stats[sample.worst_row()].visible_keys >= kRoomyKeys;
    return std::tuple(is_roomy && sample.axes == given, is_roomy,
                      std::min<size_t>(map.queries.wrong.size(), 8) +
                          std::min<size_t>(map.heads.wrong.size(), 4));
  });
  std::vector<const Sample*> samples;
  std::set<uint64_t> shapes;
  for (const Specimen* specimen : sorted) {
    Case shape = specimen->axes();
    shape.inputs = given.inputs;
    shape.dtype = given.dtype;
    shape.seed = given.seed;
    if (shapes.insert(case_id(shape)).second) samples.push_back(&specimen->worst());
  }
  return samples;
}

}  // namespace

Measurement measure_weights(std::span<const Specimen> specimens, const Case& given,
                            Prober& prober) {
  ReadCalls calls;
  size_t unread = 0;
  for (const Sample* sample : samples_to_read(specimens, given)) {
    if (calls.size() == kMostCasesRead || unread == kMostCasesUnread) break;
    std::unique_ptr<ReadCall> call = read_call(*sample, prober);
    unread += call ? 0 : 1;
    if (call) calls.push_back(std::move(call));
  }
  Measurement measurement;
  if (calls.empty()) return measurement;
  for (const auto& call : calls) {
    ++measurement.cases;
    measurement.rows += static_cast<int64_t>(call->wrong_rows());
    measurement.calls += call->calls();
  }
  const RowReading& worst = calls.front()->rows().front();
  measurement.are_true = worst.matches(worst.truth());
  measurement.give_output = worst.weights_give_output();
  if (measurement.are_true || measurement.give_output.value_or(true))
    measurement.picture = picture_of(*calls.front());
  if (!measurement.give_output.value_or(true)) return measurement;
  measurement.example = example_of(*calls.front());
  measurement.description = describe(calls, specimens);
  return measurement;
}

}  // namespace attndiff::explain
