// How stored activations decide and limit a case's other axes.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "cases/field.hpp"

namespace attndiff {

inline constexpr std::array<Field, 9> kFieldsFromFiles = {
    field_of<&Case::batch>,      field_of<&Case::q_len>,    field_of<&Case::kv_len>,
    field_of<&Case::heads>,      field_of<&Case::kv_heads>, field_of<&Case::head_dim>,
    field_of<&Case::v_head_dim>, field_of<&Case::dtype>,    field_of<&Case::sinks>};

/// Sets those fields from the case's activations, except the ones that were `given`.
void fill_from_activations(Case& c, std::span<const Field> given);

/// Why the case is no part of its activations, if it is not.
std::optional<CaseFault> find_activation_fault(const Case& c);

}  // namespace attndiff
