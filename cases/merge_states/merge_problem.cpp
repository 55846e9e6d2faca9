#include "cases/merge_states/merge_problem.hpp"

#include "cases/inputs/normal.hpp"

namespace attndiff {
namespace {

/// Hash streams under the case's seed. The numbers are part of every input's bits.
enum class MergeStream { outputs = 200, lses = 201, levels = 202, empty = 203 };

}  // namespace

MergeProblem::MergeProblem(const Case& c, bool other_contents)
    : parts_(c.parts),
      empty_parts_(c.empty_parts),
      generator_(c.inputs),
      seed_(other_contents ? hash_of(c.seed, Stream::other_contents) : c.seed) {
  output_.sequences.assign(c.batch, {query_length(c), 0});
  output_.heads = output_.kv_heads = heads_on_rank(c);
  output_.head_dim = output_.v_head_dim = c.head_dim;
  output_.inputs.v_head_dim = static_cast<int32_t>(c.head_dim);
  output_.dtype = c.dtype;
}

bool MergeProblem::is_empty(const RowId& row, int64_t part) const {
  if (empty_parts_ == EmptyParts::none) return false;
  // An altered sequence, which is numbered past the others, has the same ones.
  const int64_t sequence = row.sequence % kAlteredSequenceStep;
  if (empty_parts_ == EmptyParts::all && (sequence + row.head + row.query) % 3 == 0) return true;
  // One part is kept and the next is empty, so that even two parts hold one of each.
  const uint64_t key = hash_of(seed_, MergeStream::empty, sequence, row.head, row.query);
  const int64_t after_kept = (part + static_cast<int64_t>(key >> 32)) % parts_;
  return after_kept == 1 || (after_kept > 1 && hash_at(key, part) % 3 == 0);
}

float MergeProblem::lse(const RowId& row, int64_t part) const {
  if (is_empty(row, part)) return -std::numeric_limits<float>::infinity();
  const auto key_of = [&](MergeStream stream) {
    return hash_of(seed_, stream, row.sequence, row.head, row.query);
  };
  // `peaked` parts lie so far apart that the exponential of a difference can overflow.
  const float spread = generator_ == Generator::peaked ? 32 : 1;
  const float own = spread * normal_value(key_of(MergeStream::lses), static_cast<int32_t>(part));
  // `offset` rows lie where the exponential of a log-sum-exp itself overflows or vanishes.
  const uint64_t bits = key_of(MergeStream::levels);
  const auto far = static_cast<float>(100 + bits % 900) * hashed_sign(bits, 0);
  return own + (generator_ == Generator::offset ? far : static_cast<float>(bits % 16) - 4);
}

void MergeProblem::read_output(const RowId& row, int64_t part, std::span<float> values) const {
  const uint64_t key =
      hash_of(seed_, MergeStream::outputs, row.sequence, row.head, row.query, part);
  with_element_type(output_.dtype, [&]<typename T>(T) {
    for (int32_t c = 0; c < std::ssize(values); ++c)
      values[c] = to_float(from_float<T>(normal_value(key, c)));
  });
}

}  // namespace attndiff
