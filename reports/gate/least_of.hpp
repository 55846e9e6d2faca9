#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace attndiff {

/// The first `most` of a stable sort by `key_of`, which is called once for each item.
template <typename Item, typename KeyOf>
std::vector<Item> least_of(const std::vector<Item>& items, size_t most, const KeyOf& key_of) {
  std::vector<decltype(key_of(items[0]))> keys;
  std::vector<Item> least;
  for (const Item& item : items) {
    auto key = key_of(item);
    const auto place = std::ranges::upper_bound(keys, key) - keys.begin();
    if (std::cmp_equal(place, most)) continue;
    keys.insert(keys.begin() + place, std::move(key));
    least.insert(least.begin() + place, item);
    if (least.size() <= most) continue;
    keys.pop_back();
    least.pop_back();
  }
  return least;
}

}  // namespace attndiff
