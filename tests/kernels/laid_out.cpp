#include "tests/kernels/laid_out.hpp"

#include <algorithm>

namespace attndiff::testing {
namespace {

template <typename T>
T& element(const attndiff_tensor& t, int64_t outer, int64_t head, int64_t slot, int64_t channel) {
  return static_cast<T*>(t.data)[outer * t.strides[0] + head * t.strides[1] + slot * t.strides[2] +
                                 channel * t.strides[3]];
}

}  // namespace

LaidOut::LaidOut(const Scenario& s) : scenario_(s) {
  queries_ = place(false);
  const Side keys = place(true);
  fill(add_operand("q", queries_, s.heads), queries_, Operand::q);
  fill(add_operand("k", keys, s.kv_heads), keys, Operand::k);
  fill(add_operand("v", keys, s.kv_heads), keys, Operand::v);
  out_ = add_operand("out", queries_, s.heads);
  tensors.back().access = ATTNDIFF_OUT;

  scalars_.push_back({"scale", ATTNDIFF_REAL, 0, s.scale()});
  if (s.causal) add_integer("causal", 1);
  if (s.window) add_integer("window", *s.window);
  if (s.splits) add_integer("splits", *s.splits);
  if (s.sinks) {
    std::vector<float> sinks;
    for (int64_t head = 0; head < s.heads; ++head) sinks.push_back(s.sink(head));
    add_list("sinks", ATTNDIFF_FP32, sinks);
  }
}

attndiff_call LaidOut::call() const {
  return {sizeof(attndiff_call),
          "attention",
          scalars_.data(),
          std::ssize(scalars_),
          tensors.data(),
          std::ssize(tensors),
          nullptr,
          0,
          nullptr};
}

std::vector<float> LaidOut::output() const {
  std::vector<float> values;
  with_element_type(scenario_.format, [&]<typename T>(T) {
    for (const auto& sequence : queries_.tokens) {
      for (const Slot slot : sequence) {
        for (int64_t head = 0; head < scenario_.heads; ++head) {
          for (int64_t c = 0; c < scenario_.head_dim; ++c) {
            values.push_back(to_float(element<T>(out_, slot.outer, head, slot.index, c)));
          }
        }
      }
    }
  });
  return values;
}

LaidOut::Side LaidOut::place(bool keys) {
  const Layout layout = scenario_.layout;
  std::vector<int32_t> lengths;
  std::vector<int32_t> sums = {0};
  for (const Lengths sequence : scenario_.sequences) {
    lengths.push_back(static_cast<int32_t>(keys ? sequence.kv : sequence.q));
    sums.push_back(sums.back() + lengths.back());
  }
  Side side;
  side.longest = *std::max_element(lengths.begin(), lengths.end());
  side.outers = layout == Layout::packed ? 1 : std::ssize(lengths);
  side.slots =
      layout == Layout::packed ? sums.back() : side.longest + (layout == Layout::dense ? 0 : 3);
  std::vector<int32_t> starts;
  for (int64_t b = 0; b < std::ssize(lengths); ++b) {
    starts.push_back(layout == Layout::left_padded ? static_cast<int32_t>(side.slots) - lengths[b]
                                                   : 0);
    side.tokens.emplace_back();
    for (int64_t i = 0; i < lengths[b]; ++i) {
      side.tokens[b].push_back(layout == Layout::packed ? Slot{0, sums[b] + i}
                                                        : Slot{b, starts[b] + i});
    }
  }
  if (layout == Layout::dense) return side;
  add_integer(keys ? "max_kv_len" : "max_q_len", side.longest);
  if (layout == Layout::packed) {
    add_list(keys ? "cu_seqlens_kv" : "cu_seqlens_q", ATTNDIFF_INT32, sums);
  } else {
    add_list(keys ? "kv_lens" : "q_lens", ATTNDIFF_INT32, lengths);
  }
  if (layout == Layout::left_padded)
    add_list(keys ? "kv_starts" : "q_starts", ATTNDIFF_INT32, starts);
  if (layout == Layout::paged && keys) place_in_pages(side, lengths);
  return side;
}

/// Pages run backwards, and unused entries of the table point far outside the pool.
void LaidOut::place_in_pages(Side& side, const std::vector<int32_t>& lengths) {
  const int64_t batch = std::ssize(lengths);
  side.slots = scenario_.page_size;
  const int64_t width = side.longest / side.slots + 1;
  side.outers = batch * width;
  std::vector<int32_t> table(side.outers, INT32_MAX);
  for (int64_t b = 0; b < batch; ++b) {
    for (int64_t i = 0; i < lengths[b]; ++i) {
      const int64_t page = side.outers - 1 - (i / side.slots * batch + b);
      table[b * width + i / side.slots] = static_cast<int32_t>(page);
      side.tokens[b][i] = {page, i % side.slots};
    }
  }
  attndiff_tensor& tensor = add_list("page_table", ATTNDIFF_INT32, table);
  tensor = {tensor.name, tensor.data, tensor.format, tensor.access, 2, {batch, width}, {width, 1}};
}

attndiff_tensor LaidOut::add_operand(const char* name, const Side& side, int64_t heads) {
  const Scenario& s = scenario_;
  const int64_t channel = s.strides == Strides::scattered ? 2 : 1;
  const int64_t row = s.head_dim * channel + (s.strides == Strides::scattered ? 1 : 0);
  const int64_t outer = row * heads * side.slots;
  const bool token_major = s.strides == Strides::token_major;
  auto& buffer = buffers.emplace_back(side.outers * outer * bytes_of(s.format), 0xFF);
  tensors.push_back(
      {name,
       buffer.data(),
       static_cast<int32_t>(s.format),
       ATTNDIFF_IN,
       4,
       {side.outers, heads, side.slots, s.head_dim},
       {outer, token_major ? row : row * side.slots, token_major ? row * heads : row, channel}});
  return tensors.back();
}

void LaidOut::fill(const attndiff_tensor& tensor, const Side& side, Operand operand) const {
  with_element_type(scenario_.format, [&]<typename T>(T) {
    for (int64_t b = 0; b < std::ssize(side.tokens); ++b) {
      for (int64_t i = 0; i < std::ssize(side.tokens[b]); ++i) {
        const Slot slot = side.tokens[b][i];
        for (int64_t head = 0; head < tensor.shape[1]; ++head) {
          for (int64_t c = 0; c < tensor.shape[3]; ++c) {
            element<T>(tensor, slot.outer, head, slot.index, c) =
                from_float<T>(scenario_.value(operand, b, head, i, c));
          }
        }
      }
    }
  });
}

template <typename T>
attndiff_tensor& LaidOut::add_list(const char* name, int32_t format, const std::vector<T>& values) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(values.data());
  auto& buffer = buffers.emplace_back(bytes, bytes + values.size() * sizeof(T));
  tensors.push_back({name, buffer.data(), format, ATTNDIFF_IN, 1, {std::ssize(values)}, {1}});
  return tensors.back();
}

void LaidOut::add_integer(const char* name, int64_t value) {
  scalars_.push_back({name, ATTNDIFF_INTEGER, value, 0});
}

}  // namespace attndiff::testing
