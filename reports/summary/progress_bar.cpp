#include "reports/summary/progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>

#include "cases/text.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

constexpr int64_t kBarWidth = 20;
constexpr std::chrono::seconds kLogInterval{15};

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(int64_t total)
    : total_(std::max<int64_t>(total, 1)), terminal_(can_redraw()) {}

void ProgressBar::update(int64_t done, int64_t failed, std::string_view activity) {
  const Clock::time_point now = Clock::now();
  // A terminal is redrawn every time, so that during a hang it names the case that hangs.
  if (!terminal_ && now - last_logged_ < kLogInterval) return;
  last_logged_ = now;
  const int64_t filled = std::min(done, total_) * kBarWidth / total_;
  const int64_t seconds = std::chrono::duration_cast<std::chrono::seconds>(now - start_).count();
  const std::string line = "[" + std::string(filled, '#') + std::string(kBarWidth - filled, '.') +
                           "] " + with_commas(done) + "/" + with_commas(total_) + ", " +
                           with_commas(failed) + " failed, " + std::to_string(seconds) + " s  " +
                           printable(activity);
  std::cerr << (terminal_ ? "\r" + line.substr(0, terminal_columns() - 1) + "\x1b[K" : line + "\n");
  drawn_ = terminal_;
}

void ProgressBar::clear() {
  if (drawn_) std::cerr << "\r\x1b[K";
  drawn_ = false;
}

}  // namespace attndiff
