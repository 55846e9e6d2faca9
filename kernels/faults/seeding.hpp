// The options that choose a fault, its parameter and its trigger.
#pragma once

#include <cmath>
#include <cstdlib>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include "kernels/builtin/options.hpp"
#include "kernels/faults/fault.hpp"
#include "numeric/hash.hpp"

namespace attndiff::faults {

struct Seeding {
  const Fault* fault = nullptr;
  int64_t parameter = 0;
  std::optional<uint64_t> seed{};
  /// On axes, with commas between them, as users write them.
  std::string conditions{};
};

/// "0.5", "4k" or "1M". Throws std::invalid_argument.
inline double parse_number(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const std::string_view suffix = end;
  const double unit = suffix == "k" || suffix == "K" ? 0x1p10 : suffix == "M" ? 0x1p20 : 1;
  if (end == text.c_str() || !std::isfinite(number) || (unit == 1 && !suffix.empty()))
    throw std::invalid_argument("expected a number such as 64 or 4k, not '" + text + "'");
  return number * unit;
}

inline int64_t parameter_value(const Parameter& parameter, const std::optional<std::string>& given,
                               std::optional<uint64_t> seed) {
  if (given) {
    const auto [least, most] = parameter.allowed;
    const double value = parse_number(*given);
    if (value == std::floor(value) && value >= static_cast<double>(least) &&
        value <= static_cast<double>(most))
      return static_cast<int64_t>(value);
    throw std::invalid_argument(std::string(parameter.name) + " must be a whole number from " +
                                std::to_string(least) + " to " + std::to_string(most));
  }
  const auto [least, most] = parameter.drawn;
  if (!seed || least == most) return parameter.usual;
  return least + static_cast<int64_t>(hash_at(*seed, 0) % static_cast<uint64_t>(most - least + 1));
}

/// Takes the options `fault`, `when`, `from`, `seed` and the fault's parameter. Throws.
inline Seeding take_seeding(PluginOptions& options, std::span<const Fault> faults) {
  Seeding seeding;
  const std::string name = options.take("fault").value_or("lost-key");
  for (const Fault& fault : faults) {
    if (fault.name == name) seeding.fault = &fault;
  }
  if (seeding.fault == nullptr)
    throw std::invalid_argument("unknown fault '" + name + "'; see `attndiff list faults`");
  if (const int64_t seed = options.take_count("seed", -1); seed >= 0) seeding.seed = seed;
  if (const Parameter& parameter = seeding.fault->parameter; !parameter.name.empty())
    seeding.parameter = parameter_value(parameter, options.take(parameter.name), seeding.seed);

  const auto add = [&](std::string_view more) {
    if (!more.empty())
      seeding.conditions.append(seeding.conditions.empty() ? "" : ",").append(more);
  };
  const std::string_view usual = seeding.fault->usual_trigger;
  const std::string when = options.take("when").value_or("");
  const int64_t from = options.take_count("from", -1);
  // A race with a trigger is still a race.
  if ((when.empty() && from < 0) || usual.starts_with("chance")) add(usual);
  add(when);
  if (from >= 0) add("kv_len>=" + std::to_string(from));
  return seeding;
}

}  // namespace attndiff::faults
