#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace attndiff {

/// Memory of the host that the GPU oracle's worker shares with those of the implementations, so
/// that an output's rows need not go through the driver. It never holds anything else.
class SharedWindow {
 public:
  SharedWindow() = default;
  SharedWindow(const SharedWindow&) = delete;
  SharedWindow& operator=(const SharedWindow&) = delete;
  ~SharedWindow() { close(); }

  /// Makes a new one, and returns the name by which others open it. If the system refuses, both the
  /// name and the window are empty.
  std::string create();
  /// Leaves it empty where this process cannot reach its maker, as from a container.
  void open(const std::string& name);

  std::span<uint8_t> bytes() const { return bytes_; }

 private:
  void map();
  void close();

  int descriptor_ = -1;
  std::span<uint8_t> bytes_;
};

}  // namespace attndiff
