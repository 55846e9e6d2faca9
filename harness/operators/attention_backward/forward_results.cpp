#include "harness/operators/attention_backward/forward_results.hpp"

#include <cstring>

#include "cases/attention_backward/gradient_rows.hpp"
#include "cases/inputs/normal.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {

ForwardResults::ForwardResults(Call& call, Bench& bench, const TensorLayout& layout)
    : bench_(bench),
      layout_(layout),
      lse_layout_(arrange(Format::fp32, {layout.shape[0], layout.shape[1], layout.shape[2], 1},
                          Order::bhsd)),
      out_buffer_(bench.arena.add(
          {"out", static_cast<uint64_t>(layout.buffer_elements * bytes_of(layout.format))})),
      lse_buffer_(call.add_input("lse", Format::fp32,
                                 {layout.shape[0], layout.shape[1], layout.shape[2]}, nullptr)) {
  call.add_view("out", layout.format, ATTNDIFF_IN, layout.shape, layout.strides,
                {&bench.arena, out_buffer_, layout.start * bytes_of(layout.format)});
}

void ForwardResults::fill(const Problem& problem, const RoundedForward& forward,
                          const TokenMap& queries, Alteration::Filler filler) const {
  constexpr int32_t kUsualLogSumExp = 4;
  const int64_t element_bytes = bytes_of(layout_.format);
  const int64_t row_bytes = problem.v_head_dim * element_bytes;
  const GradientRows rows(problem, Output::dq);
  std::vector<uint16_t> out(layout_.buffer_elements * element_bytes / 2, kUnusedPoison);
  std::vector<float> lse(lse_layout_.buffer_elements);
  const auto fill_padding = [&](uint64_t key, uint8_t* row, float& of_row) {
    const auto value_at = [&](int32_t channel, int32_t shift) {
      return filler == Alteration::Filler::nan ? std::numeric_limits<float>::quiet_NaN()
                                               : normal_value(key, channel, shift);
    };
    with_element_type(layout_.format, [&]<typename T>(T) {
      for (int32_t c = 0; c < problem.inputs.v_head_dim; ++c)
        reinterpret_cast<T*>(row)[c] = from_float<T>(value_at(c, 0));
    });
    of_row = value_at(problem.inputs.v_head_dim, kUsualLogSumExp);
  };
  parallel_for(std::ssize(queries.runs), [&](int64_t index) {
    const TokenRun& run = queries.runs[index];
    for (int64_t head = 0; head < problem.heads; ++head) {
      for (int64_t i = 0; i < run.count; ++i) {
        uint8_t* row = reinterpret_cast<uint8_t*>(out.data()) +
                       layout_.offset(run.outer, head, run.slot + i) * element_bytes;
        float& of_row = lse[lse_layout_.offset(run.outer, head, run.slot + i)];
        if (run.sequence >= kFillerSequence) {
          fill_padding(hash_of(problem.inputs.seed, filler, run.sequence, head, run.slot + i), row,
                       of_row);
          continue;
        }
        const int64_t number = rows.number_of({run.sequence, head, run.position + i});
        std::memcpy(row, &forward.out[number * row_bytes], row_bytes);
        of_row = forward.lse[number];
      }
    }
  });
  bench_.arena.upload(out_buffer_, out.data());
  bench_.arena.upload(lse_buffer_, lse.data());
}

}  // namespace attndiff
