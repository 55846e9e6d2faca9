#pragma once

#include "cases/layouts/memory_layout.hpp"
#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

/// Q, K and V of an "attention" call as they lie in memory, filler and all, for the hypotheses
/// that read the wrong place.
class StoredInputs {
 public:
  struct Place {
    int64_t outer;
    int64_t slot;
  };

  explicit StoredInputs(const Sample& sample);

  const MemoryLayout& layouts() const { return layouts_; }
  const TensorLayout& layout(Role role) const;
  /// Where a position is looked for, even one past the sequence's end.
  Place place_of(Role role, int64_t sequence, int64_t position) const;

  /// The row that starts `offset` elements into the tensor. What is no part of a row is NaN. Before
  /// V lie a guard band and then K.
  void read_at(Role role, int64_t offset, double* out) const;

  int64_t page_size() const { return keys_.slots; }
  int64_t table_width() const { return keys_.indices.back().shape[1]; }
  int64_t page(int64_t sequence, int64_t entry) const {
    return keys_.indices.back().values[sequence * table_width() + entry];
  }

 private:
  const TokenMap& map_of(Role role) const { return role == Role::q ? queries_ : keys_; }
  bool read_slot(Role role, Place place, int64_t head, double* out) const;

  const Sample& sample_;
  TokenMap queries_;
  TokenMap keys_;
  MemoryLayout layouts_;
};

/// Where an element of a tensor is. It may lie in a gap, past the row's last channel.
struct ElementPlace {
  int64_t outer;
  int64_t head;
  int64_t slot;
  int64_t channel;
};

/// `offset` counts from the tensor's first element, and is not negative.
ElementPlace locate_element(const TensorLayout& layout, int64_t offset);

/// Whether StoredInputs can describe the sample's tensors.
bool has_plain_tensors(const Sample& sample);
bool has_page_table(const Sample& sample);

/// Reads each row of Q, K and V from the offset that `moved` gives for its true one. Nothing
/// stands for a row of zeros.
using MoveRow = std::function<std::optional<int64_t>(const StoredInputs& stored, Role role,
                                                     const ElementPlace& place, int64_t offset)>;
void read_moved(Model& model, MoveRow moved);

/// Reads each key from the page that `page_for` gives.
void read_pages(
    Model& model,
    std::function<int64_t(const StoredInputs&, int64_t sequence, int64_t position)> page_for);

}  // namespace attndiff::explain
