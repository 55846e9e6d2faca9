#include "cases/memory_layout.hpp"

#include <algorithm>
#include <numeric>

#include "numeric/hash.hpp"

namespace attndiff {
namespace {

constexpr int64_t kLongestRun = 256;

/// Queries or keys.
struct Side {
  int64_t SequenceLengths::*length;
  int64_t heads;
  const char* lens_name;
  const char* starts_name;
  const char* sums_name;
};

TensorLayout head_major(int64_t outer, int64_t heads, int64_t slots, int64_t head_dim) {
  return {{outer, heads, slots, head_dim},
          {heads * slots * head_dim, slots * head_dim, head_dim, 1},
          {}};
}

TensorLayout token_major(int64_t outer, int64_t heads, int64_t slots, int64_t head_dim) {
  return {{outer, heads, slots, head_dim},
          {slots * heads * head_dim, head_dim, heads * head_dim, 1},
          {}};
}

/// `tokens` says which tokens; its offset is worked out here.
void place(TensorLayout& tensor, int64_t outer, int64_t slot, TokenRun tokens) {
  for (int64_t done = 0; done < tokens.count; done += kLongestRun) {
    tensor.runs.push_back({outer * tensor.strides[0] + (slot + done) * tensor.strides[2],
                           tokens.sequence, tokens.position + done,
                           std::min(kLongestRun, tokens.count - done), tokens.lengths});
  }
}

/// Places the tokens, and fills the other slots at this outer index.
void place_among_filler(TensorLayout& tensor, int64_t outer, int64_t slot, TokenRun tokens) {
  const int64_t end = slot + tokens.count;
  const SequenceLengths slots{tensor.shape[2], tensor.shape[2]};
  place(tensor, outer, 0, {0, kFillerSequence + outer, 0, slot, slots});
  place(tensor, outer, slot, tokens);
  place(tensor, outer, end, {0, kFillerSequence + outer, end, tensor.shape[2] - end, slots});
}

IndexTensor lengths_tensor(const Problem& problem, const Side& side) {
  IndexTensor tensor{side.lens_name, {std::ssize(problem.sequences)}, {}};
  for (const SequenceLengths& lengths : problem.sequences) {
    tensor.values.push_back(static_cast<int32_t>(lengths.*side.length));
  }
  return tensor;
}

TensorLayout batched(const Problem& problem, const Side& side, Layout layout, int64_t padding,
                     std::vector<IndexTensor>& indices) {
  const int64_t batch = std::ssize(problem.sequences);
  const int64_t slots = problem.longest().*side.length + padding;
  TensorLayout tensor = head_major(batch, side.heads, slots, problem.head_dim);
  IndexTensor starts{side.starts_name, {batch}, {}};
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    const SequenceLengths lengths = problem.sequences[sequence];
    const int64_t start = layout == Layout::left_padded ? slots - lengths.*side.length : 0;
    place_among_filler(tensor, sequence, start, {0, sequence, 0, lengths.*side.length, lengths});
    starts.values.push_back(static_cast<int32_t>(start));
  }
  if (layout != Layout::dense) indices.push_back(lengths_tensor(problem, side));
  if (layout == Layout::left_padded) indices.push_back(std::move(starts));
  return tensor;
}

TensorLayout packed(const Problem& problem, const Side& side, std::vector<IndexTensor>& indices) {
  const int64_t batch = std::ssize(problem.sequences);
  IndexTensor sums{side.sums_name, {batch + 1}, {0}};
  for (const int32_t length : lengths_tensor(problem, side).values) {
    sums.values.push_back(sums.values.back() + length);
  }
  TensorLayout tensor = token_major(1, side.heads, sums.values.back(), problem.head_dim);
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    const SequenceLengths lengths = problem.sequences[sequence];
    place(tensor, 0, sums.values[sequence], {0, sequence, 0, lengths.*side.length, lengths});
  }
  indices.push_back(std::move(sums));
  return tensor;
}

std::vector<int32_t> shuffled_pages(int64_t count, uint64_t seed) {
  std::vector<int32_t> pages(count);
  std::iota(pages.begin(), pages.end(), 0);
  for (int64_t i = count - 1; i > 0; --i) {
    std::swap(pages[i], pages[hash_of(seed, Stream::pages, i) % static_cast<uint64_t>(i + 1)]);
  }
  return pages;
}

/// Pages are shuffled. Table entries past a sequence's end all name one spare page of filler.
TensorLayout paged(const Problem& problem, const Side& side, int64_t page_size,
                   std::vector<IndexTensor>& indices) {
  const auto pages_for = [&](int64_t keys) { return (keys + page_size - 1) / page_size; };
  int64_t pool_size = 1;
  for (const SequenceLengths& lengths : problem.sequences) pool_size += pages_for(lengths.kv);
  const std::vector<int32_t> pages = shuffled_pages(pool_size, problem.inputs.seed);
  auto next_page = pages.begin();
  const int32_t spare = *next_page++;

  TensorLayout pool = token_major(pool_size, side.heads, page_size, problem.head_dim);
  place_among_filler(pool, spare, 0, {});
  const int64_t batch = std::ssize(problem.sequences);
  const int64_t width = pages_for(problem.longest().kv);
  IndexTensor table{"page_table", {batch, width}, std::vector<int32_t>(batch * width, spare)};
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    const SequenceLengths lengths = problem.sequences[sequence];
    for (int64_t key = 0; key < lengths.kv; key += page_size) {
      const int32_t page = *next_page++;
      table.values[sequence * width + key / page_size] = page;
      place_among_filler(pool, page, 0,
                         {0, sequence, key, std::min(page_size, lengths.kv - key), lengths});
    }
  }
  indices.push_back(lengths_tensor(problem, side));
  indices.push_back(std::move(table));
  return pool;
}

}  // namespace

MemoryLayout lay_out(const Problem& problem, const Case& placement) {
  const Side queries{&SequenceLengths::q, problem.heads, "q_lens", "q_starts", "cu_seqlens_q"};
  const Side keys{&SequenceLengths::kv, problem.kv_heads, "kv_lens", "kv_starts", "cu_seqlens_kv"};
  const auto layout = static_cast<Layout>(placement.layout);
  MemoryLayout memory;
  if (layout == Layout::packed) {
    memory.queries = packed(problem, queries, memory.indices);
    memory.keys = packed(problem, keys, memory.indices);
  } else if (layout == Layout::paged) {
    memory.queries = batched(problem, queries, Layout::right_padded, 0, memory.indices);
    memory.keys = paged(problem, keys, placement.page_size, memory.indices);
  } else {
    const int64_t padding = layout == Layout::dense ? 0 : placement.padding;
    // Engines never pad the one query of a decode, and libraries pick their decode kernels by it.
    memory.queries =
        batched(problem, queries, layout, placement.q_len == 1 ? 0 : padding, memory.indices);
    memory.keys = batched(problem, keys, layout, padding, memory.indices);
  }
  return memory;
}

}  // namespace attndiff
