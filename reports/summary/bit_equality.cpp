#include "reports/summary/bit_equality.hpp"

#include "cases/axis.hpp"
#include "numeric/hash.hpp"

namespace attndiff {
namespace {

/// Batch sizes of one case lie far closer together in a sweep than this.
constexpr size_t kMostBatchesKept = 1 << 16;
constexpr size_t kMostOutputsKept = 1 << 14;

uint64_t id_without(Case c, const Field& field) {
  field.set(c, field.usual);
  return case_id(c);
}

/// Whether the first sequence has the same inputs in a batch of any size.
bool has_fixed_first_sequence(const Case& c) {
  return c.sequences == SequenceList::none && lengths_of(c) == Lengths::equal &&
         c.nan == NanIn::none && c.dropout == 0;
}

}  // namespace

std::vector<BitEquality::Comparison> BitEquality::add(const Result& result) {
  if (!result.measured) return {};
  if (const uint64_t problem = problem_id(result.axes); problem != problem_) {
    problem_ = problem;
    first_.clear();
    by_case_.clear();
  }
  // One problem may have any number of placements.
  if (first_.size() >= kMostOutputsKept) first_.clear();
  const uint64_t id = case_id(result.axes);
  if (by_case_.size() >= kMostOutputsKept && !by_case_.contains(id)) by_case_.clear();
  const Output output{result.axes, result.implementation, result.measured->output_hash};
  std::vector<Comparison> comparisons;
  const auto compare = [&](Variation variation, const Output& other) {
    const bool equal =
        other.hash ==
        (variation == Variation::batches ? result.measured->first_sequence_hash : output.hash);
    comparisons.push_back({variation, other, equal});
    Count& count = counts_[{variation, output.implementation, other.implementation}];
    count.equal += equal ? 1 : 0;
    ++count.compared;
  };
  const auto compare_with_first = [&](Variation variation, uint64_t what_stays_fixed) {
    const auto [first, is_new] =
        first_.try_emplace({variation, output.implementation, what_stays_fixed}, output);
    if (!is_new) compare(variation, first->second);
  };

  const Case& c = result.axes;
  compare_with_first(Variation::splits, id_without(c, field_of<&Case::splits>));
  // A layout may change the split count that a kernel picks, and that is not the layout's doing.
  // It may change a dropout mask too, which goes by the tensors' shapes.
  if (c.dropout == 0) {
    compare_with_first(Variation::layouts, hash_of(0, c.splits, result.measured->splits, c.mode,
                                                   c.lse, c.deterministic));
  }
  compare_with_first(Variation::modes, id_without(c, field_of<&Case::mode>));
  if (const uint64_t hash = result.measured->first_sequence_hash;
      hash != 0 && has_fixed_first_sequence(c)) {
    if (first_batch_.size() == kMostBatchesKept) first_batch_.clear();
    const auto first =
        first_batch_
            .try_emplace({output.implementation, id_without(c, field_of<&Case::batch>)}, c.batch,
                         hash)
            .first;
    Output other{c, output.implementation, first->second.second};
    other.axes.batch = first->second.first;
    if (other.axes.batch > 1 && c.layout != Layout::dense) other.axes.lengths = Lengths::equal;
    if (other.axes.batch != c.batch) compare(Variation::batches, other);
  }
  for (auto [other, end] = by_case_.equal_range(id); other != end; ++other) {
    compare(Variation::implementations, other->second);
  }
  by_case_.emplace(id, output);
  return comparisons;
}

}  // namespace attndiff
