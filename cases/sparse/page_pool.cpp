#include "cases/sparse/page_pool.hpp"

#include <numeric>

#include "cases/sparse/sparse_problem.hpp"

namespace attndiff {

PagePool::PagePool(const std::vector<KeyRange>& stored, const Case& placement, uint64_t shuffle)
    : page_size_(placement.page_size), first_page_(placement.first_page) {
  int64_t used = 1;
  for (const KeyRange& rows : stored) {
    origins_.push_back(used - rows.first / page_size_);
    if (rows.count() > 0) used = origins_.back() + (rows.end - 1) / page_size_ + 1;
  }
  pages_.resize(used);
  std::iota(pages_.begin(), pages_.end(), static_cast<int32_t>(first_page_));
  if (placement.layout != Layout::paged) return;
  const uint64_t key = hash_of(shuffle, SparseStream::pages);
  for (size_t i = pages_.size(); i > 1; --i) std::swap(pages_[i - 1], pages_[hash_at(key, i) % i]);
}

}  // namespace attndiff
