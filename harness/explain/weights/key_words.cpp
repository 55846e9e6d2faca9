#include "harness/explain/weights/key_words.hpp"

#include <fmt/format.h>

#include "cases/text.hpp"

namespace attndiff::explain {
namespace {

constexpr size_t kMostRunsNamed = 6;

}  // namespace

std::string keys_text(KeyRange keys) {
  if (keys.count() == 1) return "key " + std::to_string(keys.first);
  return "keys " + std::to_string(keys.first) + ".." + std::to_string(keys.end - 1);
}

std::string row_text(const Problem& problem, const RowId& row) {
  return fmt::format("query {} of head {}", row.query, row.head) +
         (problem.sequences.size() > 1 ? fmt::format(" in sequence {}", row.sequence) : "");
}

std::string shortened(std::vector<std::string> items) {
  if (items.size() > kMostRunsNamed) {
    items.erase(items.begin() + kMostRunsNamed - 1, items.end() - 1);
    items.insert(items.end() - 1, "...");
  }
  return join(items, ", ");
}

std::string runs_text(const std::vector<KeyRange>& runs, const std::string& noun) {
  std::vector<std::string> items;
  for (const KeyRange& run : runs) items.push_back(split(keys_text(run), " ").back());
  return noun + (runs.size() == 1 && runs[0].count() == 1 ? " " : "s ") + shortened(items);
}

std::string runs_are(const std::vector<KeyRange>& runs) {
  return runs_text(runs) + (runs.size() == 1 && runs[0].count() == 1 ? " is " : " are ");
}

std::string holder_text(const RowReading& reading, Holder holder) {
  const Holder own = reading.truth().home;
  return (holder.head != own.head ? fmt::format(" of KV head {}", holder.head) : "") +
         (holder.sequence != own.sequence && holder.sequence < kAlteredSequenceStep
              ? fmt::format(" of sequence {}", holder.sequence)
              : "");
}

std::string tokens_text(const RowReading& reading, Holder holder,
                        const std::vector<KeyRange>& runs) {
  if (holder.sequence < kAlteredSequenceStep) return runs_text(runs) + holder_text(reading, holder);
  const std::string slots = runs_text(runs, "slot") + holder_text(reading, holder);
  const int64_t outer = holder.sequence % kAlteredSequenceStep;
  if (holder.sequence < kFillerSequence)
    return "what the cache held in " + slots + " before any token was appended there";
  if (reading.sample().axes.layout == Layout::paged && !reading.problem().step)
    return fmt::format("unused {} of page {}, past a sequence's end", slots, outer);
  return "the padding in " + slots +
         (outer != reading.row().sequence ? fmt::format(" of sequence {}", outer) : "");
}

std::string shift_text(int64_t shift) {
  return counted(std::abs(shift), "key") + (shift < 0 ? " earlier" : " later");
}

}  // namespace attndiff::explain
