#pragma once

#include <cstdint>
#include <string_view>

#include "numeric/hash.hpp"

namespace attndiff {

/// The id of the case that case_text() spells so, unless that has a path.
constexpr uint64_t id_of_text(std::string_view text) {
  uint64_t id = hash_at(0, 0);
  for (const char letter : text) id = hash_at(id, static_cast<unsigned char>(letter));
  return id;
}

}  // namespace attndiff
