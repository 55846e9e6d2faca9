#pragma once

#include <array>
#include <csignal>
#include <stdexcept>

namespace attndiff {

inline constexpr std::array kStopSignals = {SIGINT, SIGTERM, SIGHUP};

class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int number) : std::runtime_error("interrupted"), signal_number(number) {}

  int signal_number;
};

/// Makes the first Ctrl-C, SIGTERM or SIGHUP a request to stop, and the second final. Signals that
/// would kill the driver for a failed write are ignored, so that the write reports an error.
void install_signal_handlers();

void throw_if_interrupted();

}  // namespace attndiff
