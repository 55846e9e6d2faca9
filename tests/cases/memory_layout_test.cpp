#include "cases/memory_layout.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

const std::vector<int32_t>& index_named(const MemoryLayout& memory, std::string_view name) {
  return std::ranges::find(memory.indices, name, &IndexTensor::name)->values;
}

/// Where plugin.h says that a key is.
int64_t documented_offset(const MemoryLayout& memory, Layout layout, int64_t sequence,
                          int64_t key) {
  const auto& shape = memory.keys.shape;
  const auto& strides = memory.keys.strides;
  if (layout == Layout::packed)
    return (index_named(memory, "cu_seqlens_kv")[sequence] + key) * strides[2];
  if (layout == Layout::paged) {
    const std::vector<int32_t>& table = index_named(memory, "page_table");
    const int64_t width = std::ssize(table) / std::ssize(index_named(memory, "kv_lens"));
    return table[sequence * width + key / shape[2]] * strides[0] + key % shape[2] * strides[2];
  }
  const int64_t start =
      layout == Layout::left_padded ? index_named(memory, "kv_starts")[sequence] : 0;
  return sequence * strides[0] + (start + key) * strides[2];
}

TEST_CASE("every slot is filled once, and every key is where the plug-in header says") {
  const std::string layout = GENERATE("dense", "right-padded", "left-padded", "packed", "paged",
                                      "paged page_size=1", "paged page_size=256");
  const Case c = parse_case("batch=3 q_len=9 kv_len=700 kv_heads=2 layout=" + layout);
  const Problem problem = problems_of(c)[0];
  const MemoryLayout memory = lay_out(problem, c);

  std::map<int64_t, std::pair<int64_t, int64_t>> token_at;
  int64_t placed = 0;
  for (const TokenRun& run : memory.keys.runs) {
    for (int64_t i = 0; i < run.count; ++i, ++placed) {
      token_at[run.offset + i * memory.keys.strides[2]] = {run.sequence, run.position + i};
    }
  }
  CHECK(placed == memory.keys.shape[0] * memory.keys.shape[2]);
  CHECK(std::ssize(token_at) == placed);

  int64_t misplaced = 0;
  for (int64_t sequence = 0; sequence < c.batch; ++sequence) {
    for (int64_t key = 0; key < problem.sequences[sequence].kv; ++key) {
      misplaced += token_at.at(documented_offset(memory, static_cast<Layout>(c.layout), sequence,
                                                 key)) != std::pair(sequence, key);
    }
  }
  CHECK(misplaced == 0);
}

TEST_CASE("a padded layout pads even a lone sequence, and pages are out of order") {
  const auto layout_of = [](const char* text) {
    return lay_out(problems_of(parse_case(text))[0], parse_case(text));
  };
  CHECK(index_named(layout_of("layout=left-padded q_len=same"), "q_starts") == std::vector{5});
  CHECK(layout_of("layout=right-padded").keys.shape[2] == 133);
  CHECK_FALSE(std::ranges::is_sorted(index_named(layout_of("layout=paged"), "page_table")));
}

}  // namespace
}  // namespace attndiff
