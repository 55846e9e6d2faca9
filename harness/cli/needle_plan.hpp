// Turns the command line of `needle` into what to do. Every error here is an InputError, and comes
// before any request is sent or any file is touched.
#pragma once

#include "harness/cli/needle_arguments.hpp"
#include "harness/needle/kernel_command.hpp"
#include "harness/needle/options.hpp"

namespace attndiff {

/// The keys in the environment, and whatever in the URLs may be one.
Secrets needle_secrets(const NeedleArguments& own);

NeedleOptions read_needle_options(const Arguments& shared, const NeedleArguments& own);
KernelShape read_kernel_flags(const NeedleArguments& own);

}  // namespace attndiff
