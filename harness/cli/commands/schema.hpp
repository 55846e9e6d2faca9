#pragma once

#include <iostream>
#include <stdexcept>

#include "cases/suite/schema.hpp"
#include "harness/cli/flags.hpp"
#include "harness/config/suite_file.hpp"
#include "harness/sweep/exit_code.hpp"

namespace attndiff::schema_command {

struct Arguments {};

inline void add_flags(CLI::App& /*command*/, Arguments& /*arguments*/) {}

inline int execute(const Arguments& /*arguments*/) {
  if (!(std::cout << suite_schema(shipped_models()) << '\n' << std::flush))
    throw std::runtime_error("cannot write the schema to standard output");
  return kNothingFailed;
}

}  // namespace attndiff::schema_command
