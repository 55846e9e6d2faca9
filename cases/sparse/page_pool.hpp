#pragma once

#include <vector>

#include "cases/case.hpp"

namespace attndiff {

/// Where the rows of each sequence lie in a pool of pages. One spare page holds none. The paged
/// layout shuffles the pages, and the others leave them in order.
class PagePool {
 public:
  /// `stored` has the rows that each sequence needs. Each `shuffle` gives another order.
  PagePool(const std::vector<KeyRange>& stored, const Case& placement, uint64_t shuffle);

  int64_t page_size() const { return page_size_; }
  /// The pages below this are unused.
  int64_t first_page() const { return first_page_; }
  int64_t used_pages() const { return std::ssize(pages_); }
  int32_t spare_page() const { return pages_[0]; }

  int32_t page_of(int64_t sequence, int64_t row) const {
    return pages_[origins_[sequence] + row / page_size_];
  }
  int32_t slot_of(int64_t sequence, int64_t row) const {
    return static_cast<int32_t>(page_of(sequence, row) * page_size_ + row % page_size_);
  }

 private:
  int64_t page_size_;
  int64_t first_page_;
  std::vector<int32_t> pages_;
  std::vector<int64_t> origins_;  // where in pages_ each sequence's row 0 would be
};

}  // namespace attndiff
