#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace attndiff {

/// On standard error: a line that redraws itself on a terminal, and one every 15 s in a log.
class ProgressBar {
 public:
  explicit ProgressBar(int64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// `activity` is what starts now.
  void update(int64_t done, int64_t failed, std::string_view activity);
  /// Makes room for other output.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  int64_t total_;
  bool terminal_;
  bool drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_logged_ = start_;
};

}  // namespace attndiff
