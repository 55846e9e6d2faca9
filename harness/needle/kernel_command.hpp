// The way down from a server's bracket to its attention kernel.
#pragma once

#include <string>
#include <vector>

#include "cases/case.hpp"
#include "harness/needle/needle_record.hpp"

namespace attndiff {

/// The attention that a model asks of a server.
struct KernelShape {
  Case axes;
  int64_t window = kUnset;  // of some layers, beside others that see every key
};

/// From a Hugging Face config.json, or the folder that holds it. With no path, the default shape.
/// Throws InputError.
KernelShape read_kernel_shape(const std::string& path, int64_t ranks);

/// A `bisect` of decodes and prefills around the bracket.
std::string kernel_command(const std::string& program, const KernelShape& shape,
                           const std::vector<std::string>& implementations, const Bracket& bracket);

}  // namespace attndiff
