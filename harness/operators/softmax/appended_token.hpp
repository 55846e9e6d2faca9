#pragma once

#include "cases/inputs/rope.hpp"
#include "harness/worker/check_info.hpp"

namespace attndiff {

inline constexpr CheckInfo kCacheCheck{
    "cache", "the append: its offset, its bounds and the positions that RoPE is given", true};

/// Whether a row of the cache holds what honest rounding can make of the key or value that a step
/// was given. With no rotation and no scale, that is the very value.
bool holds_token(const InputSpec& spec, RopeTables tables, const Token& token, const uint8_t* row);

}  // namespace attndiff
