// The first lines of format 1 have their command only as the shell line `repro`. A folder that was
// resumed or merged may hold lines of both kinds.
#pragma once

#include <string>

#include "reports/store/shell_command.hpp"

namespace attndiff {

/// Undoes shell_line(), so that shell_line() of the result is `repro` again, whatever that holds.
ShellCommand command_of_repro(const std::string& repro);

}  // namespace attndiff
