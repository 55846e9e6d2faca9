#pragma once

#include <string_view>

#include "cases/axis.hpp"
#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {

/// "0.9" or "90%" as 0.9. Throws InputError.
inline double parse_share(std::string_view text) {
  const bool is_percent = text.ends_with('%');
  const double share = parse_real(text.substr(0, text.size() - (is_percent ? 1 : 0))).value_or(-1) /
                       (is_percent ? 100 : 1);
  if (share < 0 || share > 1)
    throw InputError("expected a share such as 0.9 or 90%, not " + in_quotes(text));
  return share;
}

}  // namespace attndiff
