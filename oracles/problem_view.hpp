#pragma once

#include <span>

#include "cases/problem.hpp"

namespace attndiff {

template <typename T>
using ListView = std::span<const T>;

/// A problem whose lists lie elsewhere, on the host or on a device.
struct ProblemView : BasicProblem<ListView> {
  // NOLINTNEXTLINE(*-explicit-*): it stands in for a problem, as a span does for a vector.
  ProblemView(const Problem& problem)
      : BasicProblem{problem, problem.sequences, problem.sinks, problem.alibi_slopes} {}
};

}  // namespace attndiff
