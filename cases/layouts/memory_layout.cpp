#include "cases/layouts/memory_layout.hpp"

#include <algorithm>
#include <numeric>
#include "cases/layouts/kv_pool.hpp"
#include "cases/layouts/strides.hpp"

namespace attndiff {
namespace {

constexpr int64_t kLongestRun = 256;

/// Queries or keys.
struct Side {
  int64_t SequenceLengths::*length;
  const char* lens_name;
  const char* starts_name;
  const char* sums_name;
};

constexpr Side kQueries{&SequenceLengths::q, "q_lens", "q_starts", "cu_seqlens_q"};
constexpr Side kKeys{&SequenceLengths::kv, "kv_lens", "kv_starts", "cu_seqlens_kv"};

IndexTensor lengths_tensor(const Problem& problem, const Side& side) {
  IndexTensor tensor{side.lens_name, {std::ssize(problem.sequences)}, {}};
  for (const SequenceLengths& lengths : problem.sequences)
    tensor.values.push_back(static_cast<int32_t>(lengths.*side.length));
  return tensor;
}

TokenMap batched(const Problem& problem, const Problem& room, const Side& side, Layout layout,
                 int64_t padding, int64_t spare = 0) {
  TokenMap map;
  map.outer = std::ssize(problem.sequences);
  map.slots = room.longest().*side.length + (layout == Layout::dense ? 0 : padding) + spare;
  IndexTensor starts{side.starts_name, {map.outer}, {}};
  for (int64_t sequence = 0; sequence < map.outer; ++sequence) {
    const SequenceLengths lengths = problem.sequences[sequence];
    const int64_t start =
        layout == Layout::left_padded ? map.slots - spare - lengths.*side.length : 0;
    map.place_among_filler({sequence, start, sequence, 0, lengths.*side.length, lengths});
    starts.values.push_back(static_cast<int32_t>(start));
  }
  if (layout != Layout::dense) map.indices.push_back(lengths_tensor(problem, side));
  if (layout == Layout::left_padded) map.indices.push_back(std::move(starts));
  return map;
}

TokenMap packed(const Problem& problem, const Side& side) {
  const int64_t batch = std::ssize(problem.sequences);
  TokenMap map;
  map.outer = 1;
  IndexTensor sums{side.sums_name, {batch + 1}, {0}};
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    const SequenceLengths lengths = problem.sequences[sequence];
    map.place({0, map.slots, sequence, 0, lengths.*side.length, lengths});
    map.slots += lengths.*side.length;
    sums.values.push_back(static_cast<int32_t>(map.slots));
  }
  map.indices.push_back(std::move(sums));
  return map;
}

std::vector<int32_t> shuffled_pages(int64_t first, int64_t count, uint64_t seed) {
  std::vector<int32_t> pages(count);
  std::iota(pages.begin(), pages.end(), static_cast<int32_t>(first));
  for (int64_t i = count - 1; i > 0; --i) {
    std::swap(pages[i], pages[hash_of(seed, Stream::pages, i) % static_cast<uint64_t>(i + 1)]);
  }
  return pages;
}

/// Pages are shuffled. Table entries past a sequence's end, and those that were freed, all name one
/// spare page of filler. A page that lies whole in the shared prefix is stored once.
TokenMap paged(const Problem& problem, const Problem& room, const Case& placement,
               uint64_t shuffle) {
  const int64_t page_size = placement.page_size;
  const int64_t first_page = placement.first_page;
  const auto pages_for = [&](int64_t keys) { return (keys + page_size - 1) / page_size; };
  const auto shared_pages = [&](const Problem& of, int64_t sequence) {
    return std::min(of.sequences[sequence].kv, prefix_of(of.inputs, sequence)) / page_size;
  };
  const int64_t batch = std::ssize(problem.sequences);
  int64_t most_shared = 0;
  int64_t used = 1;
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    most_shared = std::max(most_shared, shared_pages(room, sequence));
    used += pages_for(room.sequences[sequence].kv) - shared_pages(room, sequence);
  }
  used += most_shared;
  std::vector<int32_t> shared(most_shared, -1);
  const std::vector<int32_t> pages =
      shuffled_pages(first_page, used, problem.inputs.seed + (shuffle << 32));
  auto next_page = pages.begin();
  const int32_t spare = *next_page++;

  TokenMap pool{first_page + used, page_size, first_page, {}, {lengths_tensor(problem, kKeys)}};
  pool.place_among_filler({spare, 0, 0, 0, 0, {}});
  const int64_t width = pages_for(room.longest().kv) + placement.outer_gap;
  IndexTensor table{"page_table", {batch, width}, std::vector<int32_t>(batch * width, spare)};
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    const SequenceLengths lengths = problem.sequences[sequence];
    const int64_t freed =
        placement.freed_pages ? problem.keys_of({sequence, 0, 0}).first / page_size : 0;
    for (int64_t i = freed; i < pages_for(lengths.kv); ++i) {
      int32_t own = -1;
      int32_t& page = i < shared_pages(problem, sequence) ? shared[i] : own;
      if (page < 0) {
        page = *next_page++;
        pool.place_among_filler({page, 0, sequence, i * page_size,
                                 std::min(page_size, lengths.kv - i * page_size), lengths});
      }
      table.values[sequence * width + i] = page;
    }
  }
  for (; next_page != pages.end(); ++next_page)
    pool.place_among_filler({*next_page, 0, 0, 0, 0, {}});
  if (placement.page_index == PageIndex::table) {
    pool.indices.push_back(std::move(table));
    return pool;
  }
  IndexTensor starts{"kv_indptr", {batch + 1}, {0}};
  IndexTensor list{"kv_indices", {0}, {}};
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    const auto row = table.values.begin() + sequence * width;
    list.values.insert(list.values.end(), row, row + pages_for(problem.sequences[sequence].kv));
    starts.values.push_back(static_cast<int32_t>(list.values.size()));
    list.shape[0] += pages_for(room.sequences[sequence].kv);
  }
  list.values.resize(list.shape[0], spare);
  pool.indices.insert(pool.indices.end(), {std::move(starts), std::move(list)});
  return pool;
}

}  // namespace

void TokenMap::place(const TokenRun& tokens) {
  for (int64_t done = 0; done < tokens.count; done += kLongestRun) {
    runs.push_back({tokens.outer, tokens.slot + done, tokens.sequence, tokens.position + done,
                    std::min(kLongestRun, tokens.count - done), tokens.lengths});
  }
}

void TokenMap::place_among_filler(const TokenRun& tokens) {
  const int64_t end = tokens.slot + tokens.count;
  const int64_t filler = kFillerSequence + tokens.outer;
  place({tokens.outer, 0, filler, 0, tokens.slot, {slots, slots}});
  place(tokens);
  place({tokens.outer, end, filler, end, slots - end, {slots, slots}});
}

TokenMap map_queries(const Problem& problem, const Case& placement, const Problem* room) {
  if (room == nullptr) room = &problem;
  const auto layout = placement.layout;
  if (layout == Layout::packed || placement.packed_q) return packed(problem, kQueries);
  if (layout == Layout::paged) return batched(problem, *room, kQueries, Layout::right_padded, 0);
  // Engines never pad the one query of a decode, and libraries pick their decode kernels by it.
  return batched(problem, *room, kQueries, layout, placement.q_len == 1 ? 0 : placement.padding);
}

TokenMap map_keys(const Problem& problem, const Case& placement, const Problem* room,
                  uint64_t shuffle) {
  if (room == nullptr) room = &problem;
  const auto layout = placement.layout;
  if (layout == Layout::packed) return packed(problem, kKeys);
  if (layout == Layout::paged) return paged(problem, *room, placement, shuffle);
  return batched(problem, *room, kKeys, layout, placement.padding, placement.spare_slots);
}

MemoryLayout lay_out(const Problem& problem, const Case& placement, const TokenMap& queries,
                     const TokenMap& keys) {
  const auto tensor = [&](const TokenMap& map, Format format, int64_t heads, int64_t channels,
                          Order order, int64_t factor) {
    const bool by_token = placement.layout == Layout::packed ||
                          (&map == &keys ? placement.layout == Layout::paged : placement.packed_q);
    const Order usual = by_token ? Order::bshd : Order::bhsd;
    return arrange(format, {map.outer, heads, map.slots, channels},
                   order == Order::automatic ? usual : order, placement.misalign,
                   gaps_of(placement, factor));
  };
  const Format kv_format = problem.inputs.kv_format;
  MemoryLayout memory{
      tensor(queries, placement.q_dtype.value_or(problem.dtype), problem.heads, problem.head_dim,
             placement.q_order, 1),
      tensor(keys, kv_format, problem.kv_heads, problem.head_dim, placement.k_order, 2),
      tensor(keys, kv_format, problem.kv_heads, problem.v_head_dim, placement.v_order, 3),
      tensor(queries, problem.out_format(), problem.heads, problem.v_head_dim, placement.out_order,
             kMostGapFactor)};
  memory.is_v_with_k = pool_keys_and_values(placement, memory.k, memory.v) || placement.fused_qkv;
  if (placement.fused_qkv) fuse(memory.q, memory.k, memory.v);
  return memory;
}

}  // namespace attndiff
