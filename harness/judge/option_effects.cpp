#include "harness/judge/option_effects.hpp"

#include <algorithm>

#include "cases/axis.hpp"

namespace attndiff {

std::optional<std::vector<std::string>> unrevealed_options(const Case& c,
                                                           const References& references,
                                                           const Method& method) {
  const Case asked = normalised(c);
  std::optional<std::vector<std::string>> names;
  for (const Axis& axis : axis_table()) {
    if (!axis.is_option || !axis.is_set_in(asked)) continue;
    if (!names) names.emplace();
    Case without = asked;
    axis.set_in(without, axis.usual());
    const auto shows = [&](const auto& reference) { return reference->reveals(without, method); };
    if (std::ranges::none_of(references, shows)) names->emplace_back(axis.name);
  }
  return names;
}

}  // namespace attndiff
