#pragma once

#include <CLI/CLI.hpp>

#include "harness/cli/needle_arguments.hpp"

namespace attndiff {

/// `shared` gets the flags that `bisect` has too.
CLI::App* add_needle_command(CLI::App& app, Arguments& shared, NeedleArguments& own);

}  // namespace attndiff
