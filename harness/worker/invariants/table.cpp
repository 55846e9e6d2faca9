#include <algorithm>
#include <array>

#include "harness/worker/invariants/full_window.hpp"
#include "harness/worker/invariants/future_keys.hpp"
#include "harness/worker/invariants/nan_padding.hpp"
#include "harness/worker/invariants/other_sequences.hpp"
#include "harness/worker/invariants/padding.hpp"
#include "harness/worker/invariants/page_order.hpp"
#include "harness/worker/invariants/past_keys.hpp"

namespace attndiff {

std::span<const Invariant> invariant_table() {
  static constexpr std::array kTable = {
      kPadding, kPageOrder, kOtherSequences, kFutureKeys, kPastKeys, kNanPadding, kFullWindow,
  };
  return kTable;
}

const Invariant* find_invariant(std::string_view name) {
  const std::span<const Invariant> table = invariant_table();
  const auto found = std::ranges::find(table, name, &Invariant::name);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace attndiff
