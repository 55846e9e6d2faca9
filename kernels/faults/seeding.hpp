// The options that choose a fault, its parameter and its trigger.
#pragma once

#include <optional>
#include <string>

#include "kernels/builtin/options.hpp"
#include "kernels/faults/catalogue.hpp"
#include "kernels/faults/trigger.hpp"
#include "numeric/hash.hpp"

namespace attndiff::faults {

struct Seeding {
  const Entry* entry = nullptr;
  int64_t value = 0;
  Trigger trigger;
  std::optional<uint64_t> seed;
};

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
inline Seeding take_seeding(PluginOptions& options) {
  Seeding seeding;
  const std::string name = options.take("fault").value_or("lost-key");
  seeding.entry = find_entry(name);
  if (seeding.entry == nullptr)
    throw std::invalid_argument("unknown fault '" + name + "'; see `attndiff list faults`");
  if (const int64_t seed = options.take_count("seed", -1); seed >= 0) seeding.seed = seed;
  if (const Parameter& parameter = seeding.entry->parameter; !parameter.name.empty())
    seeding.value = parameter_value(parameter, options.take(parameter.name), seeding.seed);

  const std::string usual(seeding.entry->usual_trigger);
  const std::string when = options.take("when").value_or("");
  const int64_t from = options.take_count("from", -1);
  // A race with a trigger is still a race.
  if ((when.empty() && from < 0) || usual.starts_with("chance")) seeding.trigger.add(usual);
  seeding.trigger.add(when);
  if (from >= 0) seeding.trigger.add("kv_len>=" + std::to_string(from));
  return seeding;
}

}  // namespace attndiff::faults
