#include "harness/worker/dense/invariants.hpp"

#include "cases/text.hpp"

namespace attndiff {
namespace {

Invariant filler_invariant(const char* name, const char* change, Alteration::Filler filler) {
  return {name,
          change,
          [filler](Contents& contents) { contents.queries.filler = contents.keys.filler = filler; },
          {},
          filler == Alteration::Filler::nan};
}

}  // namespace

std::vector<std::vector<Invariant>> invariants_of(const Case& c, const Problem& problem,
                                                  bool has_filler) {
  std::vector<Invariant> placement;
  if (has_filler)
    placement.push_back(filler_invariant(
        "padding", "refilling the padding and unused slots with other finite values",
        Alteration::Filler::other));
  if (holds(c.layout, Layout::paged)) {
    placement.push_back({"page_order",
                         "shuffling the pages anew",
                         [](Contents& contents) { contents.other_page_order = true; },
                         {}});
  }

  std::vector<Invariant> independence;
  const int64_t longest = c.batch / 2;
  if (c.batch > 1) {
    independence.push_back({"other_sequences", "changing the other sequences' contents",
                            [longest](Contents& contents) {
                              contents.queries.spared_sequence = contents.keys.spared_sequence =
                                  longest;
                            },
                            [longest](const RowId& row) { return row.sequence == longest; }});
  }
  const SequenceLengths lengths = problem.sequences[longest];
  if (const int64_t cut = problem.keys_of({longest, 0, (lengths.q - 1) / 2}).end;
      cut < lengths.kv) {
    independence.push_back(
        {"future_keys", "changing keys after the last that a row sees",
         [cut](Contents& contents) { contents.keys.from_position = cut; },
         [cut, &problem](const RowId& row) { return problem.keys_of(row).end <= cut; }});
  }

  std::vector<std::vector<Invariant>> groups = {placement, independence};
  if (has_filler && can_hold_nan(problem.inputs.kv_format)) {
    groups.push_back(
        {filler_invariant("nan_padding", "refilling the padding and unused slots with NaN",
                          Alteration::Filler::nan)});
  }
  std::erase_if(groups, [](const std::vector<Invariant>& group) { return group.empty(); });
  return groups;
}

WorkerCheck unchanged_by(const char* name, const char* change, const RowSpan& changed) {
  if (changed.count == 0) return {name, ""};
  return {name, std::string(change) + " changed " + counted(changed.count, "row") + " (" +
                    changed.place_text() + ")"};
}

}  // namespace attndiff
