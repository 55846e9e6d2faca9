// A tensor's strides are assumed, and not read.
#include <algorithm>
#include <map>

#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {
namespace {

using Assumption = std::function<TensorLayout(const MemoryLayout& all, const TensorLayout& own)>;

Assumption contiguous_in(Order order) {
  return [order](const MemoryLayout&, const TensorLayout& own) {
    return arrange(own.format, own.shape, order);
  };
}

const char* order_text(Order order) {
  return order == Order::bhsd ? "[batch, heads, length, channels]"
                              : "[batch, length, heads, channels]";
}

Guess read_as(std::string text, std::vector<Role> roles, Assumption assumed) {
  return altered(std::move(text),
                 [roles = std::move(roles), assumed = std::move(assumed)](Model& m) {
                   read_moved(m, [=](const StoredInputs& stored, Role role,
                                     const ElementPlace& place, int64_t offset) {
                     if (std::ranges::count(roles, role) == 0) return offset;
                     const TensorLayout layout = assumed(stored.layouts(), stored.layout(role));
                     return layout.offset(place.outer, place.head, place.slot) - layout.start;
                   });
                   m.drop_telescope_budget();
                 });
}

Guesses input_strides_assumed(const Sample& s, size_t /*row*/) {
  if (!has_plain_tensors(s)) return {};
  Guesses guesses = {read_as("V is read with the strides of K", {Role::v},
                             [](const MemoryLayout& all, const TensorLayout&) { return all.k; }),
                     read_as("K is read with the strides of V", {Role::k},
                             [](const MemoryLayout& all, const TensorLayout&) { return all.v; })};
  using Tensors = std::pair<std::string, std::vector<Role>>;
  for (const Order order : {Order::bhsd, Order::bshd}) {
    for (const auto& [names, roles] : {Tensors{"Q is", {Role::q}},
                                       {"K is", {Role::k}},
                                       {"V is", {Role::v}},
                                       {"K and V are", {Role::k, Role::v}},
                                       {"Q, K and V are", {Role::q, Role::k, Role::v}}}) {
      guesses.push_back(read_as(names + " read as if contiguous in the order " + order_text(order),
                                roles, contiguous_in(order)));
    }
  }
  return guesses;
}

/// Each element holds what belongs wherever the assumed strides put that element.
Prediction scattered_output(const Sample& s, RowIndices rows, Order order) {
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

Guesses output_strides_assumed(const Sample& s, size_t /*row*/) {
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

}  // namespace

Hypotheses stride_hypotheses() {
  return {{"input-strides-assumed", input_strides_assumed},
          {"output-strides-assumed", output_strides_assumed, "output-unwritten"}};
}

}  // namespace attndiff::explain
