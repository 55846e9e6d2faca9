// How code that serves every axis alike reads and writes the typed fields of a Case.
#pragma once

#include <bit>
#include <optional>
#include <type_traits>

#include "cases/case.hpp"

namespace attndiff {

/// Only the problem decides the true output.
enum class Part { problem, placement, execution };

/// A value of any axis: a count is itself, an enum or a bool its number, and a real its bits. An
/// empty optional is kUnset, which none of them holds.
using AxisValue = int64_t;

template <typename T>
constexpr AxisValue axis_value(T value) {
  if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<AxisValue>(value);
  } else {
    return static_cast<AxisValue>(value);
  }
}

template <typename T>
constexpr AxisValue axis_value(std::optional<T> value) {
  return value ? axis_value(*value) : kUnset;
}

template <typename T>
constexpr void assign(T& field, AxisValue value) {
  if constexpr (std::is_same_v<T, double>) {
    field = std::bit_cast<double>(value);
  } else {
    field = static_cast<T>(value);
  }
}

template <typename T>
constexpr void assign(std::optional<T>& field, AxisValue value) {
  field.reset();
  if (value != kUnset) assign(field.emplace(), value);
}

struct Field {
  AxisValue (*get)(const Case&) = nullptr;
  void (*set)(Case&, AxisValue) = nullptr;
  AxisValue usual = 0;  // the default
  Part part = Part::problem;

  bool operator==(const Field&) const = default;
};

template <typename T, typename Group>
constexpr Part part_of(T Group::* /*member*/) {
  if (std::is_same_v<Group, ProblemAxes>) return Part::problem;
  return std::is_same_v<Group, PlacementAxes> ? Part::placement : Part::execution;
}

template <auto Member>
AxisValue get_member(const Case& c) {
  return axis_value(c.*Member);
}

template <auto Member>
void set_member(Case& c, AxisValue value) {
  assign(c.*Member, value);
}

inline constexpr Case kDefaultCase{};

/// `field_of<&Case::kv_len>`
template <auto Member>
inline constexpr Field field_of{get_member<Member>, set_member<Member>,
                                axis_value(kDefaultCase.*Member), part_of(Member)};

}  // namespace attndiff
