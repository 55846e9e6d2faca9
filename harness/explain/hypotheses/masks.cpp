// The wrong keys are hidden.
#include <algorithm>

#include "cases/inputs/tensor_mask.hpp"
#include "cases/layouts/tensor_layout.hpp"
#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {
namespace {

Guesses window_off_by_one(const Sample& s, size_t /*row*/) {
  Guesses guesses;
  for (const int64_t more : {1, -1}) {
    const std::string amount = more > 0 ? "one key too many" : "one key too few";
    if (s.problem.mask.window > 0) {
      guesses.push_back(altered("the window keeps " + amount, [more](Model& m) {
        const int64_t window = std::exchange(m.problem.mask.window, 0);
        if (window == 0) return;
        m.problem.mask.window = window + 1;  // a window of 0 would mean none
        m.rescore([&truth = m.sample.problem, kept = window + more](const RowId& row, int64_t key,
                                                                    double score) {
          const int64_t own = own_key(truth.mask, truth.sequences[row.sequence], row.query);
          return key > own - kept ? score : kHiddenScore;
        });
      }));
    }
    if (s.problem.mask.window_right != Mask::kOpen) {
      guesses.push_back(altered("the window keeps " + amount + " on the right", [more](Model& m) {
        int64_t& right = m.problem.mask.window_right;
        if (right > 0 || (right == 0 && more > 0)) right += more;
      }));
    }
  }
  return guesses;
}

Guesses causal_off_by_one(const Sample& s, size_t /*row*/) {
  if (!s.problem.mask.causal) return {};
  return {altered("the causal mask lets each query see the key after its own",
                  [](Model& m) {
                    if (std::exchange(m.problem.mask.causal, false))
                      m.problem.mask.window_right = 1;
                  }),
          altered("the causal mask hides each query's own key", [](Model& m) {
            m.rescore([&truth = m.sample.problem](const RowId& row, int64_t key, double score) {
              const int64_t own = own_key(truth.mask, truth.sequences[row.sequence], row.query);
              return truth.mask.causal && key == own ? kHiddenScore : score;
            });
          })};
}

Guesses other_alignment(const Sample& s, size_t /*row*/) {
  const bool to_top_left = !s.problem.mask.top_left;
  return guess_if(
      true,
      to_top_left
          ? "the first query is lined up with the first key (top-left), not the last with the last"
          : "the last query is lined up with the last key (bottom-right), not the first with the "
            "first",
      [to_top_left](Model& m) { m.problem.mask.top_left = to_top_left; });
}

Guesses causal_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(s.problem.mask.causal, "the causal mask is ignored",
                  [](Model& m) { m.problem.mask.causal = false; });
}

Guesses window_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(s.problem.mask.window > 0, "the window is ignored",
                  [](Model& m) { m.problem.mask.window = 0; });
}

Guesses right_window_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(s.problem.mask.window_right != Mask::kOpen, "the window's right limit is ignored",
                  [](Model& m) { m.problem.mask.window_right = Mask::kOpen; });
}

Guesses chunk_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(s.problem.mask.chunk > 0, "the chunks of local attention are ignored",
                  [](Model& m) { m.problem.mask.chunk = 0; });
}

Guesses mask_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(s.problem.has_tensor_mask(), "the mask tensor is ignored",
                  [](Model& m) { m.source.add_mask = {}; });
}

Guesses finite_mask_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(s.problem.inputs.tensor_mask.kind == TensorMask::Kind::additive,
                  "only -inf hides a key: the mask's large finite values are read as 0",
                  [](Model& m) {
                    if (!m.source.add_mask) return;
                    m.source.add_mask = [&truth = m.sample.problem](const RowId& row, KeyRange keys,
                                                                    double* scores) {
                      const MaskRow mask(truth.inputs, row.sequence, row.head, row.query);
                      for (int64_t key = keys.first; key < keys.end; ++key) {
                        const float bias = mask.bias(key);
                        if (!mask.hides(key) || bias == kHiddenScore)
                          scores[key - keys.first] += bias;
                      }
                    };
                  });
}

/// The mask tensor as it lies in memory.
class StoredMask {
 public:
  explicit StoredMask(const Problem& problem)
      : spec_(problem.inputs),
        heads_(extent(MaskShape::hk, problem.heads)),
        queries_(extent(MaskShape::qk, problem.longest().q)),
        pitch_(mask_row_pitch(problem.longest().kv)) {}

  int64_t row_number(const RowId& row) const {
    const int64_t sequence = spans(spec_.tensor_mask.shape, MaskShape::bk) ? row.sequence : 0;
    return (sequence * heads_ + row.head % heads_) * queries_ + row.query % queries_;
  }
  int64_t pitch() const { return pitch_; }

  float element(int64_t index) const {
    const int64_t row = index / pitch_;
    return MaskRow(spec_, row / queries_ / heads_, row / queries_ % heads_, row % queries_)
        .bias(index % pitch_);
  }

 private:
  int64_t extent(MaskShape dimension, int64_t size) const {
    return spans(spec_.tensor_mask.shape, dimension) ? size : 1;
  }

  InputSpec spec_;
  int64_t heads_;
  int64_t queries_;
  int64_t pitch_;
};

Guesses mask_stride_assumed(const Sample& s, size_t /*row*/) {
  return guess_if(s.problem.has_tensor_mask(),
                  "the mask's rows are taken to have no padding between them", [](Model& m) {
                    if (!std::exchange(m.source.add_mask, {})) return;
                    m.rescore([mask = StoredMask(m.problem), keys = m.problem.longest().kv](
                                  const RowId& row, int64_t key, double score) {
                      return score + mask.element(mask.row_number(row) * keys + key);
                    });
                  });
}

/// Element `index` of the mask, if its bytes were those of a 16-bit format.
float misread_bias(const StoredMask& mask, int64_t index, Format stored, Format read_as) {
  uint16_t bits = 0;
  if (stored == Format::fp32) {
    bits = static_cast<uint16_t>(bits_of(mask.element(index / 2)) >> (index % 2 * 16));
  } else {
    const float bias = mask.element(index);
    bits = stored == Format::fp16 ? from_float<Fp16>(bias).bits : from_float<Bf16>(bias).bits;
  }
  return read_as == Format::fp16 ? to_float(Fp16{bits}) : to_float(Bf16{bits});
}

bool mask_can_be_misread(const Case& c) {
  return c.mask_dtype && c.dtype != Format::fp32;
}

Guesses mask_dtype_confused(const Sample& s, size_t /*row*/) {
  return guess_if(mask_can_be_misread(s.axes), "the mask's bytes are read in the dtype of Q",
                  [](Model& m) {
                    if (!mask_can_be_misread(m.sample.axes)) return;
                    m.source.add_mask = {};
                    m.rescore([mask = StoredMask(m.problem), &c = m.sample.axes](
                                  const RowId& row, int64_t key, double score) {
                      return score + misread_bias(mask, mask.row_number(row) * mask.pitch() + key,
                                                  *c.mask_dtype, c.dtype);
                    });
                  });
}

}  // namespace

Hypotheses mask_hypotheses() {
  return {{"window-off-by-one", window_off_by_one},
          {"causal-off-by-one", causal_off_by_one},
          {"other-causal-alignment", other_alignment},
          {"causal-ignored", causal_ignored},
          {"window-ignored", window_ignored},
          {"right-window-ignored", right_window_ignored},
          {"chunk-ignored", chunk_ignored},
          {"mask-ignored", mask_ignored},
          {"finite-mask-ignored", finite_mask_ignored},
          {"mask-stride-assumed", mask_stride_assumed},
          {"mask-dtype-confused", mask_dtype_confused}};
}

}  // namespace attndiff::explain
