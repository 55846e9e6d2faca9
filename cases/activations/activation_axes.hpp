// How stored activations decide and limit a case's other axes.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "cases/case.hpp"

namespace attndiff {

using CaseField = int64_t Case::*;

inline constexpr std::array<CaseField, 9> kFieldsFromFiles = {
    &Case::batch,    &Case::q_len,      &Case::kv_len, &Case::heads, &Case::kv_heads,
    &Case::head_dim, &Case::v_head_dim, &Case::dtype,  &Case::sinks};

/// Sets those fields from the case's activations, except the ones that were `given`.
void fill_from_activations(Case& c, std::span<const CaseField> given);

/// Why the case is no part of its activations, if it is not.
std::optional<CaseFault> find_activation_fault(const Case& c);

}  // namespace attndiff
