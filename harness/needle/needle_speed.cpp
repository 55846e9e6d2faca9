#include "harness/needle/needle_speed.hpp"

#include <fmt/format.h>

namespace attndiff {
namespace {

/// Less than these may be the network, or a busy client.
constexpr double kLeastFirstTokenGap = 0.1;
constexpr double kLeastTokenGap = 0.01;

}  // namespace

std::optional<std::string> slower_than(const NeedleProbe& probe, const NeedleProbe& other,
                                       Whose whose, Leeway leeway, const std::string& where) {
  const auto waits = timings(probe, Whose::server, &NeedleAnswer::first_token_seconds);
  const double wait = median_timing(other, whose, &NeedleAnswer::first_token_seconds);
  if (waits.size() > 1 && wait > 0 && waits.front() > leeway.first_token * wait &&
      waits.front() - wait > kLeastFirstTokenGap) {
    return fmt::format("the first token takes {:.3f} s at best, against {:.3f} s {}", waits.front(),
                       wait, where);
  }
  const auto rates = timings(probe, Whose::server, &NeedleAnswer::tokens_per_second);
  const double rate = median_timing(other, whose, &NeedleAnswer::tokens_per_second);
  if (rates.size() > 1 && rate > leeway.each_token * rates.back() &&
      1 / rates.back() - 1 / rate > kLeastTokenGap) {
    return fmt::format("{:.1f} tokens a second at best, against {:.1f} {}", rates.back(), rate,
                       where);
  }
  return std::nullopt;
}

}  // namespace attndiff
