#pragma once

#include <algorithm>

#include "harness/explain/hypotheses/stored_inputs.hpp"
#include "harness/explain/hypotheses/strides/order_text.hpp"

namespace attndiff::explain {

using Assumption = std::function<TensorLayout(const MemoryLayout& all, const TensorLayout& own)>;

inline Assumption contiguous_in(Order order) {
  return [order](const MemoryLayout&, const TensorLayout& own) {
    return arrange(own.format, own.shape, order);
  };
}

inline Guess read_as(std::string text, std::vector<Role> roles, Assumption assumed) {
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

inline Guesses input_strides_assumed(const Sample& s, size_t /*row*/) {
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

inline constexpr Hypothesis kInputStridesAssumed{"input-strides-assumed", input_strides_assumed};

}  // namespace attndiff::explain
