// Whether a live server is slow: against another, against a baseline, or against itself.
#pragma once

#include <optional>
#include <string>

#include "harness/needle/needle_record.hpp"

namespace attndiff {

/// How many times longer than the other's each may take.
struct Leeway {
  double first_token;
  double each_token;
};

/// Noise only ever adds time, so this sets the server's quickest trial in `probe` against the
/// median of `whose` in `other`. `where` ends the sentence, as in "on the reference".
std::optional<std::string> slower_than(const NeedleProbe& probe, const NeedleProbe& other,
                                       Whose whose, Leeway leeway, const std::string& where);

}  // namespace attndiff
