#pragma once

#include <stdexcept>
#include <string>

namespace attndiff {

/// Bad usage or input: exit code 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& cause) : std::runtime_error(cause) {}
  /// `where` is "file:line" or the flag at fault.
  InputError(const std::string& where, const std::string& cause)
      : std::runtime_error(where + ": " + cause) {}
};

/// Runs `body`, and puts `where` in front of any InputError that it throws.
template <typename Body>
decltype(auto) located_at(const std::string& where, Body&& body) {
  try {
    return body();
  } catch (const InputError& error) {
    throw InputError(where, error.what());
  }
}

}  // namespace attndiff
