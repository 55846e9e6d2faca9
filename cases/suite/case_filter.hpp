// Naming some cases by their axes, as exclusions, waivers and declared rounding do.
#pragma once

#include <array>
#include <span>

#include "cases/suite/value_set.hpp"
#include "cases/suite/yaml_tree.hpp"

namespace attndiff {

/// The axis's value as stored, and spelled out: `kv_heads: 8` also matches `same` with 8 heads, and
/// `q_len: 8` a prefill of 8.
std::array<int64_t, 2> spellings_of(const Case& c, const Axis& axis);

/// Whether the case has one of the values on every axis.
bool matches_all(std::span<const ValueSet> axes, const Case& c);

/// The node's items. None is an error: a key that lost its values would match everything.
std::vector<const YamlNode*> values_of(const YamlNode& node);

/// Values and ranges as in a suite, and `64k..`, which has no upper end.
ValueSet read_filter_values(const Axis& axis, const YamlNode& node);

}  // namespace attndiff
