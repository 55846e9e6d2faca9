#include <iostream>
#include <stdexcept>

#include "cases/suite/schema.hpp"
#include "harness/cli/commands.hpp"
#include "harness/config/suite_file.hpp"

namespace attndiff {

int schema_command(const Arguments& /*arguments*/) {
  if (!(std::cout << suite_schema(shipped_models()) << '\n' << std::flush))
    throw std::runtime_error("cannot write the schema to standard output");
  return kNothingFailed;
}

}  // namespace attndiff
