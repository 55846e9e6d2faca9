#include "harness/explain/shrink.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "cases/axis.hpp"

namespace attndiff::explain {
namespace {

using Field = int64_t Case::*;

constexpr int kMostRounds = 4;

/// Those that cost the most come first, so that later probes are quick.
constexpr std::array<Field, 5> kSizes = {&Case::batch, &Case::kv_heads, &Case::heads, &Case::q_len,
                                         &Case::kv_len};
constexpr std::array<Field, 4> kKept = {&Case::op, &Case::dtype, &Case::inputs, &Case::seed};
/// A kernel takes only a few values of these, so they go to their default or stay.
constexpr std::array<Field, 7> kFewValues = {&Case::head_dim,   &Case::v_head_dim, &Case::page_size,
                                             &Case::rope_dim,   &Case::tp,         &Case::index_dim,
                                             &Case::index_heads};

bool is_among(Field field, std::span<const Field> fields) {
  return std::ranges::count(fields, field) > 0;
}

class Shrinker {
 public:
  Shrinker(const Case& failing, const FailsLikewise& fails) : best_(failing), fails_(fails) {}

  Case shrunk() {
    for (int round = 0; round < kMostRounds; ++round) {
      const Case before = best_;
      one_stage();
      fewer_heads();
      for (const Field field : kSizes) {
        lower(*std::ranges::find(axis_table(), field, &Axis::field));
      }
      ungroup_heads();
      for (const Axis& axis : axis_table()) {
        if (!is_among(axis.field, kSizes) && !is_among(axis.field, kKept)) drop(axis);
      }
      if (best_ == before) break;
    }
    return best_;
  }

 private:
  bool take(const Case& candidate) {
    const Case c = normalised(candidate);
    if (c == best_ || !fails_(c)) return false;
    best_ = c;
    return true;
  }

  bool take_value(Field field, int64_t value) {
    Case c = best_;
    c.*field = value;
    // More queries than keys would bring in rows that see nothing, which is another matter.
    if (best_.q_len <= best_.kv_len) c.q_len = std::min(c.q_len, c.kv_len);
    if (field == &Case::kv_heads) c.heads = value * (best_.heads / best_.kv_heads);
    if (field == &Case::layout) c.lengths = Case{}.lengths;
    return take(c);
  }

  void one_stage() {
    for (const Operator stage : {Operator::indexer, Operator::top_k, Operator::sparse_attention}) {
      if (holds(best_.op, Operator::sparse_chain))
        take_value(&Case::op, static_cast<int64_t>(stage));
    }
  }

  /// The two counts must divide, so they move together.
  void fewer_heads() {
    for (const auto& [heads, kv_heads] : {std::pair{1, 1}, {2, 1}, {2, 2}, {4, 2}}) {
      if (heads >= best_.heads) return;
      Case c = best_;
      c.heads = heads;
      c.kv_heads = kv_heads;
      c.tp = 1;
      if (take(c)) return;
    }
  }

  void ungroup_heads() {
    Case c = best_;
    c.kv_heads = kUnset;
    take(c);
  }

  void drop(const Axis& axis) {
    const int64_t usual = Case{}.*axis.field;
    if (best_.*axis.field == usual || take_value(axis.field, usual)) return;
    if (is_size_axis(axis.field)) lower(axis);
  }

  /// Failure is often not monotone. A ladder from below finds a lower band; then steps of falling
  /// powers of two bisect, and keep the residue that a periodic fault needs.
  void lower(const Axis& axis) {
    const Field field = axis.field;
    const bool is_prefill = field == &Case::q_len && best_.q_len == kUnset;
    if (!is_prefill && find_word(axis, best_.*field) != nullptr) return;
    const int64_t unit = field == &Case::heads && best_.kv_heads != kUnset ? best_.kv_heads : 1;
    const int64_t least = unit * static_cast<int64_t>(axis.least);
    const int64_t start = is_prefill ? best_.kv_len : best_.*field;
    for (int64_t rise = 0; least + rise < start; rise = std::max(unit, 2 * rise)) {
      if (take_value(field, least + rise)) break;
    }
    if (find_word(axis, best_.*field) != nullptr) return;
    for (int64_t before = -1; before != best_.*field;) {
      before = best_.*field;
      for (auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(before)));
           step > 0; step /= 2) {
        const int64_t value = best_.*field - unit * step;
        if (value >= least) take_value(field, value);
      }
    }
  }

  Case best_;
  const FailsLikewise& fails_;
};

}  // namespace

bool is_size_axis(int64_t Case::*field) {
  return std::ranges::find(axis_table(), field, &Axis::field)->kind == AxisKind::integer &&
         !is_among(field, kKept) && !is_among(field, kFewValues);
}

Case shrink(Case failing, const FailsLikewise& fails) {
  return Shrinker(normalised(failing), fails).shrunk();
}

}  // namespace attndiff::explain
