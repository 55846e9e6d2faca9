#include "cases/cache_write/write_case.hpp"

#include <algorithm>

#include "cases/layouts/kv_pool.hpp"
#include "cases/sequence_lengths.hpp"

namespace attndiff {

std::optional<CaseFault> find_write_fault(const Case& c) {
  if ((c.first_page + 1 + c.batch) * c.page_size + c.batch * c.kv_len >= int64_t{1} << 31)
    return CaseFault{{"first_page", "page_size"}, "a slot's index would not fit in int32"};
  if (std::ranges::any_of(sequence_lengths(c), [](const auto& own) { return own.q > own.kv; })) {
    return CaseFault{{"q_len", "kv_len", "lengths", "sequences"},
                     "a sequence's keys include its new tokens, so it has at least as many"};
  }
  return find_written_cache_fault(c);
}

NaiveElements write_elements(const Case& c) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double pages = real(c.first_page + 1 + c.batch * (c.kv_len / c.page_size + 1));
  const double row = real(kv_heads_on_rank(c) * (c.head_dim + value_head_dim(c)));
  return {0, pages * (real(c.page_size) * row + real(2 * c.page_gap)) +
                 real(c.batch * (query_length(c) + c.padding)) * row};
}

double write_cost(const Case& c) {
  // The cache is filled, copied and compared for each of several calls.
  return 64 * write_elements(c).tensors;
}

}  // namespace attndiff
