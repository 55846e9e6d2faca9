#include "harness/judge/repro_command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cases/text.hpp"

namespace attndiff {

ShellCommand repro_command(const Settings& settings, const std::vector<Case>& cases,
                           const std::vector<const Implementation*>& implementations) {
  ShellCommand command{settings.program, "run"};
  for (const Case& c : cases) {
    const std::string text = case_text(c);
    command.cases.push_back(text.empty() ? "kv_len=" + std::to_string(c.kv_len) : text);
  }
  bool on_gpu = false;
  bool uses_python = false;
  for (const Implementation* implementation : implementations) {
    command.implementations.push_back(implementation->config().reference);
    on_gpu = on_gpu || implementation->on_gpu();
    uses_python = uses_python || implementation->config().is_python();
  }
  if (std::ranges::all_of(implementations, &Implementation::is_loaded)) {
    const std::optional<int64_t>& gpu = implementations.front()->settings().lane.gpu;
    command.add("--device", !on_gpu ? "cpu" : gpu ? "gpu:" + std::to_string(*gpu) : "gpu");
  } else if (settings.device != DeviceChoice::automatic) {
    command.add("--device", settings.device == DeviceChoice::gpu ? "gpu" : "cpu");
  }
  if (uses_python && settings.python != kDefaultPython) command.add("--python", settings.python);
  for (const auto& [flag, limit] : {std::pair{"--timeout", settings.limits.call},
                                    {"--first-call-timeout", settings.limits.first_call},
                                    {"--load-timeout", settings.limits.load}}) {
    if (limit) command.add(flag, fmt::format("{}s", limit->count()));
  }
  if (settings.rows)
    command.add("--rows", *settings.rows == kAllRows ? "all" : std::to_string(*settings.rows));
  if (settings.oracle != OracleChoice::automatic) command.add("--oracle", name_of(settings.oracle));
  if (settings.screen != ScreenChoice::automatic) command.add("--screen", name_of(settings.screen));
  if (settings.repeat != 1) command.add("--repeat", std::to_string(settings.repeat));
  if (settings.max_rel_l2) command.add("--max-rel-l2", fmt::format("{}", *settings.max_rel_l2));
  if (settings.max_slowdown && implementations.size() > 1)
    command.add("--max-slowdown", fmt::format("{}", *settings.max_slowdown));
  if (!settings.policy.added().empty())
    command.add("--fail-on", join(settings.policy.added(), ","));
  return command;
}

}  // namespace attndiff
