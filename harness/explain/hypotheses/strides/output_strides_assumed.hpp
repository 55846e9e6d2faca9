#pragma once

#include <map>

#include "harness/explain/hypotheses/stored_inputs.hpp"
#include "harness/explain/hypotheses/strides/order_text.hpp"

namespace attndiff::explain {

/// Each element holds what belongs wherever the assumed strides put that element.
inline Prediction scattered_output(const Sample& s, RowIndices rows, Order order) {
  Prediction prediction = true_rows(s, rows);
  if (!has_plain_tensors(s)) return prediction;
  const StoredInputs stored(s);
  const TensorLayout& out = stored.layouts().out;
  const TensorLayout assumed = arrange(out.format, out.shape, order);
  std::map<std::array<int64_t, 3>, size_t> by_slot;
  for (size_t i = 0; i < s.rows.size(); ++i) {
    const auto [outer, slot] = stored.place_of(Role::q, s.rows[i].sequence, s.rows[i].query);
    by_slot[{outer, s.rows[i].head, slot}] = i;
  }
  for (size_t at = 0; at < rows.size(); ++at) {
    const RowId& row = s.rows[rows[at]];
    const auto [outer, slot] = stored.place_of(Role::q, row.sequence, row.query);
    std::map<size_t, double> budgets;
    for (int64_t c = 0; c < s.truth.channels; ++c) {
      const ElementPlace from =
          locate_element(assumed, out.offset(outer, row.head, slot) - out.start + c);
      const auto source = by_slot.find({from.outer, from.head, from.slot});
      double& value = predicted_row(prediction, at)[c];
      value = kNotANumber;
      if (source == by_slot.end()) continue;
      value = s.truth.output(source->second)[from.channel];
      budgets[source->second] = allowance(s.problem, s.truth.stats[source->second], s.method);
    }
    prediction.budgets[at] = 0;
    for (const auto& [source, budget] : budgets) prediction.budgets[at] += budget;
  }
  return prediction;
}

inline Guesses output_strides_assumed(const Sample& s, size_t /*row*/) {
  if (!has_plain_tensors(s)) return {};
  Guesses guesses;
  for (const Order order : {Order::bhsd, Order::bshd}) {
    guesses.push_back(
        {std::string("the output is written as if contiguous in the order ") + order_text(order),
         [order](const Sample& sample, RowIndices rows) {
           return scattered_output(sample, rows, order);
         }});
  }
  return guesses;
}

inline constexpr Hypothesis kOutputStridesAssumed{.name = "output-strides-assumed",
                                                  .propose = output_strides_assumed,
                                                  .refines = "output-unwritten"};

}  // namespace attndiff::explain
